"""Slurm's history, from `sacct -P`: its columns, their values, its jobs, and the pods that those become."""
