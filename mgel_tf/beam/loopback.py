"""Keeps the servers of Beam's local runner off the network."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import grpc


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """gRPC servers that are made in the block listen on loopback, whatever address they ask for.

    The runner's servers take no credentials and carry the texts. It binds them to every interface,
    and has no option for the address, though its workers only ever call localhost.
    """
    make = grpc.server

    def server(*arguments: Any, **named: Any) -> grpc.Server:
        made = make(*arguments, **named)
        bind = made.add_insecure_port
        made.add_insecure_port = lambda address: bind(f"localhost:{address.rpartition(':')[2]}")
        return made

    with mock.patch.object(grpc, "server", server):
        yield
