"""A TCP proxy whose connections share one rate in each direction, as those of a CI runner do."""

import contextlib
import socket
import threading
import time

STEP = 1 << 20


class Link:
    def __init__(self, rate: float) -> None:
        self.rate, self.free_at, self.lock = rate, 0.0, threading.Lock()

    def carry(self, source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(STEP):
                with self.lock:
                    # A late wake-up may be made good, but no more than 20 ms of idleness.
                    self.free_at = due = max(self.free_at, time.monotonic() - 0.02) + len(data) / self.rate
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)


def throttle(host: str, rate: float) -> str:
    """Returns the address that leads to `host`."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=128)
    up, down = Link(rate), Link(rate)

    def join(client: socket.socket) -> None:
        with client, socket.create_connection(("127.0.0.1", int(host.split(":")[1]))) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=down.carry, args=(server, client), daemon=True)
            replies.start()
            up.carry(client, server)
            replies.join()

    def accept() -> None:
        while True:
            threading.Thread(target=join, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return f"127.0.0.1:{listener.getsockname()[1]}"
