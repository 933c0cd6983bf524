"""redis-cli's special modes, and the Prometheus exporter."""

import os
import re
import subprocess
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest
from servers import PATIENCE_S, free_port, redis_program, running, wait_until

SMALL_KEYS = {f"small:{number}" for number in range(1000)}
KINDS = ["string", "list", "set", "hash", "zset", "stream"]


@pytest.fixture
def filled(server):
    pipeline = server.client().pipeline()
    pipeline.mset(dict.fromkeys(SMALL_KEYS, 1))
    pipeline.set("big:string", "x" * 50_000, ex=9000)
    for number in range(700):
        pipeline.rpush("big:list", number).sadd("big:set", number).hset("big:hash", number, 1)
        pipeline.zadd("big:zset", {number: 1}).xadd("big:stream", {"number": number})
    pipeline.execute()
    return server


def cli_command(server, *arguments):
    return [redis_program("redis-cli"), "-h", "127.0.0.1", "-p", str(server.port), *arguments]


def cli(server, *arguments, **options):
    command = cli_command(server, *arguments)
    return subprocess.check_output(command, text=True, timeout=PATIENCE_S, **options)


def biggest(report):
    found = re.findall(r'Biggest +(\w+) found "big:\1" has (\d+)', report)
    return {kind: int(size) for kind, size in found}


def test_cli_bigkeys(filled):
    assert biggest(cli(filled, "--bigkeys")) == dict.fromkeys(KINDS, 700) | {"string": 50_000}


def test_cli_memkeys(filled):
    sizes = biggest(cli(filled, "--memkeys"))
    assert set(sizes) == set(KINDS)
    assert 50_000 <= sizes["string"] < 100_000
    assert min(sizes.values()) > 700


def test_cli_scan(filled):
    assert set(cli(filled, "--scan", "--pattern", "small:*").split()) == SMALL_KEYS


def test_cli_pipe(server):
    commands = "".join(f"SET key:{number} {number}\r\n" for number in range(50_000))
    assert "errors: 0, replies: 50000" in cli(server, "--pipe", input=commands)
    assert server.client().dbsize() == 50_000


def test_cli_stat(filled):
    command = ["stdbuf", "-oL", *cli_command(filled, "--stat", "-i", "0.1")]
    with running(command, stdout=subprocess.PIPE) as stat:
        _, _, first, second = (stat.stdout.readline().split() for _ in range(4))
    keys, memory, clients, blocked, requests, _, connections = second
    assert (keys, blocked) == ("1006", "0")
    assert re.fullmatch(r"[\d.]+[KM]", memory)
    assert int(requests) > int(first[4]) > 3500
    assert int(connections) >= int(clients) >= 1


def test_exporter(filled, tmp_path):
    address = f"127.0.0.1:{free_port()}"

    def scrape():
        try:
            with build_opener(ProxyHandler({})).open(f"http://{address}/metrics") as reply:
                return reply.read().decode()
        except URLError:
            return None

    program = f"{os.environ['ECOSYSTEM']}/exporter/usr/bin/prometheus-redis-exporter"
    options = ["-redis.addr", filled.url, "-web.listen-address", address, "-check-keys", "big:*"]
    options += ["-check-streams", "big:stream", "-export-client-list"]
    log = tmp_path / "exporter.log"
    with log.open("w") as output, running([program, *options], stderr=output):
        page = wait_until(scrape, "the exporter")
    samples = (line.rsplit(" ", 1) for line in page.splitlines() if line.startswith("redis_"))
    metrics = {name.removeprefix("redis_"): float(value) for name, value in samples}

    exact = {
        "up": 1,
        'exporter_last_scrape_error{err=""}': 0,
        'db_keys{db="db0"}': 1006,
        'db_keys_expiring{db="db0"}': 1,
        'commands_total{cmd="rpush"}': 700,
        'key_size{db="db0",key="big:zset"}': 700,
        'stream_length{db="db0",stream="big:stream"}': 700,
        "aof_enabled": 1,
        "blocked_clients": 0,
        "connected_slaves": 0,
        "evicted_keys_total": 0,
    }
    assert {name: metrics.get(name) for name in exact} == exact
    # What the exporter's own Grafana dashboard draws.
    drawn = """commands_processed_total connected_clients expired_keys_total keyspace_hits_total
        keyspace_misses_total memory_max_bytes memory_used_bytes net_input_bytes_total
        net_output_bytes_total uptime_in_seconds slowlog_length cpu_user_seconds_total"""
    assert not set(drawn.split()) - set(metrics)
    assert any(name.startswith("connected_clients_details") for name in metrics)
    assert "level=error" not in log.read_text()
