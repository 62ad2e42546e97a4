"""One address for a server, as a load balancer gives. Open connections stay where they led."""

import math
import socket
import socketserver
import threading
import time
from contextlib import suppress


class Forwarder(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target, bytes_per_second=math.inf):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.port, self.pace = target, self.server_address[1], bytes_per_second
        self.url = f"redis://127.0.0.1:{self.port}/0"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            threading.Thread(target=_copy, args=(far, self.request), daemon=True).start()
            _copy(self.request, far, self.server.pace)


def _copy(source, target, pace=math.inf):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while content := source.recv(1 << 16):
            time.sleep(len(content) / pace)
            target.sendall(content)
        target.shutdown(socket.SHUT_RDWR)
