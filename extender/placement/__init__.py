"""Every decision. `stack.place` answers for one pod, and `planner.plan` for the cluster."""
