import pytest

from extender.kube.api.proxies import proxy_for


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_direct"),
    [
        ("api.example.com", "", False),
        ("api.example.com", "*", True),
        ("api.example.com", "other.org, EXAMPLE.com", True),
        ("api.example.com", "*.example.com", True),
        ("example.com", "example.com", True),
        ("example.com", ".example.com", False),
        ("badexample.com", "example.com", False),
        ("example.com", "example.com:443", True),
        ("example.com:6443", "example.com:443", False),
        ("10.96.0.1", "10.0.0.0/8", True),
        ("11.96.0.1", "10.0.0.0/8", False),
        ("[fd00::1]:6443", "fd00::/8", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("localhost", "", True),
        ("[::1]", "", True),
    ],
)
def test_no_proxy(server, no_proxy, is_direct):
    proxy = proxy_for(f"https://{server}", None, {"HTTPS_PROXY": "proxy:3128", "no_proxy": no_proxy})
    assert proxy == (None if is_direct else "http://proxy:3128")


def test_proxy_url_comes_before_every_variable():
    assert proxy_for("https://a", "http://own", {"HTTPS_PROXY": "http://other", "NO_PROXY": "*"}) == "http://own"


def test_http_proxy_is_not_for_https():
    assert proxy_for("https://a", None, {"HTTP_PROXY": "http://other"}) is None
