"""From Kubernetes' JSON to model values."""
