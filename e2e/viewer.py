"""The chart's viewer as a process, behind a stand-in for the kubelet's end of a port-forward."""

import asyncio
import os
import shlex
import ssl
import sys
import threading
from contextlib import closing, suppress

import yaml
from aiohttp import web

from e2e import forks
from e2e.chart import HOME
from e2e.harness import until
from extender.model.names import VIEWER_POD, VIEWER_PORT
from extender.sandbox.cluster import answers
from extender.sandbox.objects import node
from extender.sandbox.processes import free_port

POD = f"/api/v1/namespaces/{HOME}/pods/{VIEWER_POD}"
HOST = "viewer-host"


class Researcher:
    """She may edit her own namespace, and has only the roles that she is given."""

    def __init__(self, cluster):
        self._cluster, self._account = cluster, f"{cluster.namespace}:ada"
        self.user = f"system:serviceaccount:{self._account}"
        cluster.kubectl("create", "serviceaccount", "ada")
        config = yaml.safe_load(cluster.box.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": cluster.kubectl("create", "token", "ada").strip()}
        config["contexts"][0]["context"]["namespace"] = cluster.namespace
        self.kubeconfig = cluster.box.folder / f"ada-{cluster.namespace}"
        self.kubeconfig.write_text(yaml.safe_dump(config))
        self.give("--clusterrole=edit")
        until(lambda: self.may("get", "pods", cluster.namespace), "the role edit")

    def give(self, role, namespace=None):
        name = f"{self._cluster.namespace}-{role.partition('=')[2]}"
        self._cluster.kubectl(
            "create", "rolebinding", name, role, f"--serviceaccount={self._account}", namespace=namespace
        )

    def let_view(self):
        self.give("--role=berth-viewer", HOME)
        until(lambda: self.may("get", "pods", HOME, name=VIEWER_POD), "the role berth-viewer")
        return self

    def may(self, verb, resource, namespace, **more):
        asked = {"verb": verb, "resource": resource, "namespace": namespace, **more}
        review = {"spec": {"user": self.user, "groups": ["system:authenticated"], "resourceAttributes": asked}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self._cluster.api.request("POST", path, review)["status"]["allowed"]

    def command(self, line):
        return [sys.executable, "-m", "extender", *shlex.split(line), f"--kubeconfig={self.kubeconfig}"]

    def berth(self, line, check=True, input=None, **environment):  # noqa: A002
        """What it prints: first to standard output, and unless that is JSON, then to standard error."""
        options = {"env": os.environ | environment} if environment else {}
        done = forks.run(self.command(line), input=input, **options)
        print(f"$ berth {line}\n{done.stdout}{done.stderr}")
        assert (done.returncode == 0, "Traceback" in done.stderr) == (check, False)
        return done.stdout if "-o json" in line else done.stdout + done.stderr


class ViewerPod:
    """It runs the StatefulSet's command under the viewer's own account. Only the port and credentials are changed."""

    def __init__(self, box):
        self.box, self._port, self._kubelet_port = box, free_port(), free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.reached = []
        """The pods to which the API server has forwarded."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        host = node(HOST, labels={"node-role.kubernetes.io/control-plane": ""}, unschedulable=True)
        host["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        host["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self._kubelet_port}}
        self.box.api.create(host)
        until(lambda: self.box.api.has(POD), "the StatefulSet's pod")
        self.put_on_host(HOME, VIEWER_POD)
        self.start()
        return self

    def __exit__(self, *_):
        self.box.stop("viewer")
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def put_on_host(self, namespace, name):
        binding = {"metadata": {"name": name}, "target": {"name": HOST}}
        self.box.api.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/binding", binding)

    def start(self):
        box, spec = self.box, self.box.api.get(POD)["spec"]
        account = f"/api/v1/namespaces/{HOME}/serviceaccounts/{spec['serviceAccountName']}/token"
        token = box.api.request("POST", account, {"spec": {}})["status"]["token"]
        kubeconfig = box.write_kubeconfig(box.folder / "viewer-account", token=token)
        words = self._with_own_port(spec["containers"][0]["command"])
        process = box.run("viewer", sys.executable, "-m", "extender", *words[1:], f"--kubeconfig={kubeconfig}")
        process.wait_until(lambda: answers(f"{self.url}/readyz"))

    def probe(self):
        command = self.box.api.get(POD)["spec"]["containers"][0]["readinessProbe"]["exec"]["command"]
        return [sys.executable, *self._with_own_port(command)[1:]]

    def _with_own_port(self, words):
        return [word.replace(str(VIEWER_PORT), str(self._port)) for word in words]

    async def _listen(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.box.folder / "server.pem")
        app = web.Application()
        app.router.add_get("/portForward/{namespace}/{pod}", self._forward)
        self._runner = web.AppRunner(app, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._kubelet_port, ssl_context=tls).start()

    async def _forward(self, request):
        """Channel 0 has data and channel 1 errors. Each begins with the port."""
        self.reached.append(f"{request.match_info['namespace']}/{request.match_info['pod']}")
        port = int(request.query["port"])
        tunnel = web.WebSocketResponse(protocols=["v4.channel.k8s.io"])
        await tunnel.prepare(request)
        for channel in (b"\0", b"\1"):
            await tunnel.send_bytes(channel + port.to_bytes(2, "little"))
        try:
            if port != VIEWER_PORT:
                raise ConnectionRefusedError
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        except OSError:
            await tunnel.send_bytes(f"\1error forwarding port {port}: connection refused".encode())
            return tunnel

        async def send_back():
            with suppress(ConnectionError):
                while data := await reader.read(4096):
                    await tunnel.send_bytes(b"\0" + data)
            await tunnel.close()

        sending = asyncio.create_task(send_back())
        with closing(writer):
            async for message in tunnel:
                writer.write(message.data[1:])
        sending.cancel()
        return tunnel
