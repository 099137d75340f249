import socket
from urllib.parse import urlsplit

import httpx
import pytest

_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def test_only_the_editors_own_page_reaches_it(serve, clinic):
    url = serve(clinic)
    address = urlsplit(url)
    own, sockets = f"http://{address.netloc}", "_nicegui_ws/socket.io/?EIO=4&transport="

    def status(url, method="GET", **headers):
        with httpx.stream(method, url, headers=headers, timeout=60, trust_env=False) as response:
            return response.status_code

    assert address.hostname == "127.0.0.1"
    assert status(url) == status(url, Origin=own) == status(url, Host=f"localhost:{address.port}") == 200
    assert "frame-ancestors 'none'" in httpx.get(url, trust_env=False).headers["content-security-policy"]
    for without_token in (own, f"{own}/wrong/", url[:-2] + "/", f"{own}/%C3%A9/", f"{own}/{sockets}polling"):
        assert status(without_token) == 403
    assert status(url, Host=f"other.example:{address.port}") == 403
    assert status(url + sockets + "polling", "POST") == 403

    websocket = url + sockets + "websocket"
    assert status(websocket, Origin=own, **_UPGRADE) == 101
    assert status(websocket, **_UPGRADE) == status(f"{own}/{sockets}websocket", Origin=own, **_UPGRADE) == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1", own + "0"):
        assert status(websocket, Origin=origin, **_UPGRADE) == status(url + sockets + "polling", Origin=origin) == 403


def test_a_port_in_use_is_reported(clinic, semkb):
    pytest.importorskip("nicegui")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in semkb("serve", str(clinic), "--port", str(taken.getsockname()[1]), status=1).err
