"""Other projects' labels, taints and CRDs."""
