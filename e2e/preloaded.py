"""What the fork server imports, once, for all the programs that it starts."""

import gc
import os
import pkgutil
from importlib import import_module

import extender

# As `berth` sets it. numpy's threads would not survive a fork.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
for module in pkgutil.walk_packages(extender.__path__, "extender."):
    # These are programs, or look at their terminal as they are imported.
    if not module.name.startswith(("extender.__main__", "extender.cli", "extender.sandbox.kubelet")):
        import_module(module.name)
for library in ("numpy.ma", "rich.console", "rich.table", "typer", "uvloop"):
    import_module(library)
gc.freeze()
