"""An extender that does no work: filter passes the first node, and kube-scheduler binds."""

import sys

import msgspec
import uvloop
from aiohttp import web


class _Offer(msgspec.Struct, rename="pascal"):
    node_names: list[str]


async def _filter(request: web.Request) -> web.Response:
    first = msgspec.json.decode(await request.read(), type=_Offer).node_names[:1]
    return web.Response(body=msgspec.json.encode({"NodeNames": first}))


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/filter", _filter)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, loop=uvloop.new_event_loop())
