"""Each command's arguments and help.

`berth --help` and completion load all of these, so a command imports the module that does its work only when it runs.
"""
