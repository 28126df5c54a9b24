import asyncio
import ssl

import pytest
import trustme
import uvloop

from extender.server.listeners import server_tls


async def greeting(server_side, trusted, issuer=None):
    """What a client hears that trusts one CA and has a certificate from another, or nothing if TLS fails."""

    def greet(_, writer):
        writer.write(b"hello")
        writer.close()

    client_side = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusted.configure_trust(client_side)
    if issuer:
        issuer.issue_cert("client").configure_cert(client_side)
    async with await asyncio.start_server(greet, "127.0.0.1", 0, ssl=server_side) as server:
        try:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=client_side)
            heard = await reader.read()
        except OSError:
            return b""
        writer.close()
        return heard


@pytest.fixture
def issue(tmp_path):
    def issue():
        authority = trustme.CA()
        authority.cert_pem.write_to_path(tmp_path / "ca")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "cert")
        return authority

    return issue


def test_a_new_certificate_is_served_and_a_broken_one_is_not(tmp_path, issue):
    issue()
    tls = server_tls(tmp_path / "cert", None)
    newer = issue()
    assert uvloop.run(greeting(tls, newer)) == b"hello"
    (tmp_path / "cert").write_text("half-written")
    assert uvloop.run(greeting(tls, newer)) == b"hello"


def test_a_new_client_ca_replaces_the_old(tmp_path, issue):
    older = issue()
    tls = server_tls(tmp_path / "cert", None, tmp_path / "ca")
    newer = issue()
    assert [uvloop.run(greeting(tls, newer, issuer)) for issuer in (newer, older, None)] == [b"hello", b"", b""]
