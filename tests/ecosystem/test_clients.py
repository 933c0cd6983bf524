"""Client libraries, each with its default handshake."""

import os
import subprocess

import pytest
from servers import HERE, PATIENCE_S


@pytest.mark.parametrize("library", ["ioredis", "node-redis"])
def test_node(server, library):
    program = HERE / "node" / f"{library}.js"
    subprocess.run(["node", program, server.url], check=True, timeout=PATIENCE_S)


@pytest.mark.parametrize("query", ["", "?protocol=resp3"], ids=["default", "resp3"])
def test_redis_rs(server, query):
    program = f"{os.environ['ECOSYSTEM']}/redis-rs/debug/uses-redis-rs"
    subprocess.run([program, server.url + query], check=True, timeout=PATIENCE_S)
