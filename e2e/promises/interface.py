"""What a checkout offers its users, one line for each thing, found by running it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from e2e.promises.release import NAMESPACE, python_in
from extender.sandbox.cluster import answers
from extender.sandbox.objects import node, pod
from extender.sandbox.processes import free_port

# Routes and annotations cannot be listed from outside, so each of these is tried. Add new ones here.
ROUTES = [
    *(f"POST /{name}" for name in ("filter", "prioritize", "preempt", "bind", "adopt")),
    *(f"GET /{name}" for name in ("healthz", "readyz", "metrics", "chart", "")),
]
ANNOTATIONS = {
    "policy": "default",
    "booking": "teaching/class",
    "runs-on": "true",
    "constraints": "distinct_hosts",
    "constraints.main": "cuda version ~> 12.1",
    "drivers": "kata",
    "balance": "rack expected=3 mode=soft",
    "duration": "1h30m",
    "interruptible": "true",
    "gang-size": "1",
    "same-node": "x",
    "gang-topology": "rack mode=soft",
    "wake": "1",
    "end": "2027-01-15T20:00:00Z",
}
_NAMING_KEYS = ("check", "cause", "kind")
"""JSON keys whose values scripts select by."""
_LIST_FLAGS = """
import typer
from extender.cli.main import app

group = typer.main.get_group(app)
for name, command in {"": group, **group.commands}.items():
    print("command berth", name)
    for place, each in enumerate(command.params):
        words = each.opts + each.secondary_opts if each.param_type_name == "option" else [f"argument {place}"]
        need = "required" if each.required else f"default {each.default}"
        for word in words:
            print("flag berth", name, word, f"({need}{', repeats' * each.multiple})")
"""


def interface(checkout, cluster, urls):
    """The cluster holds the stored objects, and the checkout's Berth serves at `urls`."""
    lines = [
        *_flags(checkout),
        *_json_keys(checkout, cluster.box),
        *_routes(checkout, cluster.box, urls),
        *_annotations(cluster),
        *_metrics(urls["status"]),
        *_chart_values(checkout),
        *_crd_fields(checkout),
    ]
    return {" ".join(line.split()) for line in lines}


def _flags(checkout):
    return subprocess.check_output([*python_in(checkout), "-c", _LIST_FLAGS], text=True).splitlines()


def _json_keys(checkout, box):
    fitting, dump = box.folder / "fitting.json", box.folder / "dump.json"
    fitting.write_text(json.dumps(pod("new", nodeSelector={"use": "spare"})))
    items = [node("a", gpus=8), pod("p", gpus=1, berth={"duration": "1h"})]
    dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    access = [f"--kubeconfig={box.kubeconfig}", f"--namespace={NAMESPACE}"]
    timing = ["--start=+1h", "--for=1h", "--dry-run"]
    runs = [
        ["explain", "big", "held", *access],
        ["explain", "running", *access],
        ["explain", "-f", fitting, *access],
        ["timeline", "--resource=cpu", *access],
        ["doctor", *access],
        ["doctor", "--uninstall", *access],
        ["reserve", "r", "--gpus=8", "--owners=run=big", "-l", "use=booked", "--topology=use", *timing, *access],
        ["drain", "w", "-l", "use=spare", *timing, *access],
        ["simulate", dump],
    ]

    def keys_of(words):
        command = [*python_in(checkout), "-m", "extender", *words, "-o", "json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.stdout, done.stderr
        return list(_keys(json.loads(done.stdout), f"json {words[0]} "))

    with ThreadPoolExecutor(2) as pool:
        return [line for lines in pool.map(keys_of, runs) for line in lines]


def _keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key in _NAMING_KEYS:
                yield f"{path}.{key} = {inner}"
            yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")
    elif value is not None:
        yield f"{path} is {'number' if type(value) in (int, float) else type(value).__name__}"


def _routes(checkout, box, urls):
    port = free_port()
    words = ["timeline", "--serve", f"--port={port}", f"--kubeconfig={box.kubeconfig}"]
    page = f"http://127.0.0.1:{port}"
    box.run("timeline", *python_in(checkout), "-m", "extender", *words).wait_until(lambda: answers(page))
    with urllib3.PoolManager(ca_certs=str(box.folder / "adopt-ca.pem")) as http:
        for listener, url in (urls | {"timeline": page}).items():
            for route in ROUTES:
                method, path = route.split()
                if http.request(method, url + path).status not in (404, 405):
                    yield f"route {listener} {route}"
    box.stop("timeline")


def _annotations(cluster):
    def is_accepted(key, value):
        probe = pod("probe", cpu=10**6, labels={"berth.dev/gang": "probe"}, berth={"gang-size": "1", key: value})
        reply = cluster.verb("filter", {"Pod": probe, "NodeNames": ["spare"]})
        return reply.status == 200 and f"annotation 'berth.dev/{key}'" not in reply.data.decode()

    assert not is_accepted("unheard-of", "1"), "this check no longer sees a refused annotation"
    return [f"annotation berth.dev/{key}: {value}" for key, value in ANNOTATIONS.items() if is_accepted(key, value)]


def _metrics(url):
    for family in text_string_to_metric_families(urllib3.request("GET", f"{url}/metrics").data.decode()):
        for sample in family.samples:
            labels = ",".join(f"{name}={value}" for name, value in sorted(sample.labels.items()))
            yield f"metric {sample.name}{{{labels}}} {family.type}"


def _chart_values(checkout):
    def leaves(value, path):
        if isinstance(value, dict) and value:
            for key, inner in value.items():
                yield from leaves(inner, f"{path}.{key}")
        else:
            yield f"{path} = {json.dumps(value)}"

    chart = checkout / "charts" / "berth"
    yield from leaves(yaml.safe_load((chart / "values.yaml").read_text()), "value ")
    schema = json.loads((chart / "values.schema.json").read_text())
    yield from _fields(_without_references(schema, schema), "value ")


def _without_references(part, schema):
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        _, section, name = part["$ref"].split("/")
        return _without_references(schema[section][name], schema)
    return {key: _without_references(inner, schema) for key, inner in part.items()}


def crds_of(checkout):
    return [yaml.safe_load(path.read_text()) for path in sorted((checkout / "manifests" / "crds").glob("*.yaml"))]


def _crd_fields(checkout):
    for crd in crds_of(checkout):
        for version in crd["spec"]["versions"]:
            yield from _fields(
                version["schema"]["openAPIV3Schema"], f"field {crd['metadata']['name']} {version['name']} "
            )


def _fields(schema, path):
    yield from (f"{path} may be {choice}" for choice in schema.get("enum", ()))
    if "default" in schema:
        yield f"{path} defaults to {json.dumps(schema['default'])}"
    if "items" in schema:
        yield from _fields(schema["items"], f"{path}[]")
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _fields(inner, f"{path}.{name}")
