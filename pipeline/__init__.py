"""schedforge: one short recipe in; a kube-scheduler that anyone can rebuild byte for byte out."""
