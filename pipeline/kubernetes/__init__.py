"""What is known about Kubernetes: staging modules, the scheduler's entry point, a control plane for checks."""
