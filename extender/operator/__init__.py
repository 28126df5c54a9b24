"""The kopf handlers, and the one executor of planned actions."""
