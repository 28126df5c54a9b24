"""An upgrade from an earlier commit in a busy cluster: one story, for the sandbox and for kind."""
