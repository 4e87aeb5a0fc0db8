"""A TCP relay on loopback, which stands between Vak and a store so that it can be cut."""

import select
import socket
import threading
from contextlib import suppress

from benchmarks.daemons import free_ports


class Relay:
    def __init__(self, port):
        """`port` is the store's. Set `to` to lead the same address to another."""
        self.to, self._is_cut, self._open = port, False, set()
        self._listener = socket.create_server(("127.0.0.1", *free_ports(1)))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Drop every connection with whatever it has in flight, and each new one."""
        self._is_cut = True
        for end in [*self._open]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._is_cut = False

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[near], daemon=True).start()

    def _carry(self, near):
        self._open.add(near)
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self.to)) as far:
            waiting, ends = select.poll(), {near.fileno(): (near, far), far.fileno(): (far, near)}
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                waiting.register(end, select.POLLIN)
            while not self._is_cut:
                source, sink = ends[waiting.poll()[0][0]]
                if not (data := source.recv(1 << 16)) or self._is_cut:
                    break
                sink.sendall(data)
        self._open.discard(near)
