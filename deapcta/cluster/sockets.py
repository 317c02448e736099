"""Guarding SCOOP's sockets. SCOOP unpickles whatever reaches them, and listens on every interface.

Each socket gets ZeroMQ's CURVE encryption, with one key pair for the job. Both halves stay secret
(the handshake sends neither), so a stranger can neither connect nor pose as a worker, and no byte
of theirs reaches SCOOP.
"""

from types import SimpleNamespace
from typing import Any

import zmq
from scoop._comm import scoopzmq
from scoop.broker import brokerzmq

LOOPBACK = "127.0.0.1"


def new_secret() -> str:
    return zmq.curve_keypair()[1].decode()


def guard_sockets(secret: str, loopback_only: bool) -> None:
    """Guard every socket that SCOOP opens in this process from now on. Other sockets are left alone."""
    private = secret.encode()
    public = zmq.curve_public(private)

    class Socket(zmq.Socket):
        def bind(self, addr: str) -> Any:
            self.curve_secretkey, self.curve_server = private, True
            return super().bind(addr.replace("//*:", f"//{LOOPBACK}:") if loopback_only else addr)

        def connect(self, addr: str) -> Any:
            self.curve_secretkey, self.curve_publickey, self.curve_serverkey = private, public, public
            return super().connect(addr)

    class Context(zmq.Context):
        _socket_class = Socket

    scoopzmq.zmq = brokerzmq.zmq = SimpleNamespace(**{**vars(zmq), "Context": Context})
