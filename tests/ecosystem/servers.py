"""Server processes, each on a free port and in a directory of its own."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import redis

HERE = Path(__file__).parent
# Generous, so that a slow and busy machine passes.
PATIENCE_S = 180


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


@contextmanager
def running(command, **options):
    """A process that does not outlive the block."""
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def redis_program(name):
    return Path(os.environ["EVENKEEL_PEERS"], "redis/bin", name)


class Server:
    """Evenkeel with its defaults, or Redis with the same durability."""

    def __init__(self, program, directory, shards, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.log = Path(directory, "server.log")
        is_redis = Path(program).name == "redis-server"
        own = ["--appendonly", "yes"] if is_redis else ["--shards", str(shards)]
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", directory]
        self.command = [program, *place, *own, *options]

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        try:
            wait_until(self._is_serving, "the server to start")
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.assert_alive()
        self.process.kill()
        self.process.wait()

    def _is_serving(self):
        self.assert_alive()
        try:
            with self.client(retry=None) as client:
                return client.ping()
        except redis.ConnectionError:
            return False

    def assert_alive(self):
        assert self.process.poll() is None, f"the server ended:\n{self.log.read_text()}"

    def client(self, **options):
        return redis.Redis("127.0.0.1", self.port, socket_timeout=PATIENCE_S, **options)

    def crash(self):
        """kill -9, and a new start on the same port and files."""
        self.__exit__()
        self.__enter__()
