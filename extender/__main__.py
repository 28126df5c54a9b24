"""`python -m extender` is the `berth` command."""

from extender.cli.main import main

main()
