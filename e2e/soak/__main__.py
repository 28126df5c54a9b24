"""The long soak: for each seed, about 13 minutes and 250 faults."""

import argparse
import logging
import sys
from pathlib import Path

from e2e.soak.run import Course, soak
from e2e.soak.sabotage import SABOTAGE

parser = argparse.ArgumentParser(prog="python -m e2e.soak", description=__doc__)
parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4])
parser.add_argument("--logs", type=Path, help="a folder in which to keep each seed's history and logs")
parser.add_argument("--sabotage", nargs="+", choices=SABOTAGE, default=(), help="promises to break on purpose")
for field, default in Course._field_defaults.items():
    if field != "sabotage":
        parser.add_argument(f"--{field.replace('_', '-')}", type=int, default=default)
options = parser.parse_args()
logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("e2e.soak").setLevel(logging.INFO)
course, has_failed = Course(*(getattr(options, field) for field in Course._fields)), False
for seed in options.seeds:
    violations, figures = soak(seed, course, options.logs and options.logs / str(seed))
    print(f"seed {seed}: {figures}", f"{len(violations)} violations", sep="\n", flush=True)
    has_failed |= bool(violations)
sys.exit(has_failed)
