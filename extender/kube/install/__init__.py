"""What an installation needs: permissions and kube-scheduler's configuration."""
