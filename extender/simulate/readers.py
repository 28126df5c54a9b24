"""From files to a trace."""

from collections import Counter
from pathlib import Path

from extender.kube.manifests.files import manifests_in, read_text
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted, within
from extender.simulate.manifests import read_objects, submit_pods
from extender.simulate.openb import read_openb
from extender.simulate.sacct.columns import is_sacct
from extender.simulate.sacct.jobs import Export, read_sacct
from extender.simulate.sacct.submissions import submit_jobs
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace


def read_trace(paths: list[Path], now: int, partition_label: str = "pool") -> Trace:
    """`now` is the start, for manifests that carry no time of their own."""
    trace, export = Trace(), Export()
    manifests: list[tuple[Path, Manifest]] = []
    swf_files: list[tuple[Path, str]] = []
    for path in paths:
        text, suffix = read_text(path), path.suffix.lower()
        may_be_sacct = suffix not in (".yaml", ".yml", ".json", ".swf")
        if may_be_sacct and not text.strip():
            raise InputError(f"{path}: the file is empty; run the command that wrote it again, and see its errors")
        if may_be_sacct and is_sacct(text):
            with within(str(path)):
                read_sacct(text, export)
        elif suffix in (".csv", ".tsv"):
            with within(str(path)):
                read_openb(text, trace)
        elif suffix == ".swf":
            swf_files.append((path, text))
        else:
            manifests += [(path, manifest) for manifest in manifests_in(text, path)]

    # What these jobs become depends on the nodes, in whichever file those are.
    pods = read_objects(manifests, trace)
    for path, text in swf_files:
        with within(str(path)):
            read_swf(text, trace)
    if not trace.nodes:
        count = len(trace.submissions) + len(pods) + len(export.jobs)
        raise InputError(
            f"the files hold {count} jobs and no node; add a file of nodes, as `kubectl get nodes -o yaml` gives"
        )
    if export.jobs:
        submit_jobs(export, trace, partition_label)
    submit_pods(pods, trace, now)
    for name, times in Counter(each.id for each in trace.submissions).most_common(1):
        if times > 1:
            raise InputError(f"job {quoted(name)} is in more than one file; simulate each by itself")
    return trace
