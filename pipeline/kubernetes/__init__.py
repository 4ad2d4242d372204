"""What is known about Kubernetes: its staging modules, and the scheduler's entry point and configuration."""
