"""HTTPS, directly and through a proxy, against listeners of the test's own."""

import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from workqueues_client import Client, NotConfigured

from tests.support.servers import require_program


@pytest.fixture
def listener(tmp_path, monkeypatch):
    """Speaks TLS at once, or after a CONNECT, and lists no queues."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [require_program("openssl"), *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            if self.request.recv(1, socket.MSG_PEEK) == b"C":
                server.tunnels.append(self.request.recv(4096).decode())
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            self.request = context.wrap_socket(self.request, server_side=True)
            super().setup()

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "14")
            self.end_headers()
            self.wfile.write(b'{"results":[]}')

    for name in ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.certificate, server.tunnels = str(certificate), []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_a_certificate_must_be_trusted(listener, monkeypatch):
    client = Client(f"https://127.0.0.1:{listener.server_port}", "token", retry_seconds=0)
    with pytest.raises(NotConfigured, match="not trusted"):
        client.queues()
    monkeypatch.setenv("SSL_CERT_FILE", listener.certificate)
    assert client.queues() == []


def test_a_proxy_gets_its_own_password_and_never_the_token(listener, monkeypatch):
    address = f"127.0.0.1:{listener.server_port}"
    monkeypatch.setenv("SSL_CERT_FILE", listener.certificate)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@{address}")
    assert Client(f"https://{address}", "secret", retry_seconds=0).queues() == []
    [tunnel] = listener.tunnels
    assert tunnel.startswith(f"CONNECT {address} ")
    assert "Basic bWU6cEBzcw==" in tunnel
    assert "secret" not in tunnel
