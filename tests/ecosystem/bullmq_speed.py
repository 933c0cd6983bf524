"""BullMQ jobs for each second of the server's CPU, beside Redis."""

import argparse
import os
import subprocess
import tempfile
import time
from statistics import median

from servers import HERE, Server, redis_program

WARM_UP_JOBS = 2000


def cpu_s(server):
    """Of every thread, and of the children that wrote snapshots."""
    with open(f"/proc/{server.process.pid}/stat") as stat:
        fields = stat.read().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def measure(program, log, jobs):
    """Jobs for each CPU-second, and for each second."""
    server_cpu, *other_cpus = sorted(os.sched_getaffinity(0))
    load_cpus = ",".join(map(str, other_cpus or [server_cpu]))
    with tempfile.TemporaryDirectory() as directory:
        server = Server(program, directory, 1, "--appendonly", log, "--save", "")
        server.command[:0] = ["taskset", "-c", str(server_cpu)]
        load = ["taskset", "-c", load_cpus, "node", HERE / "node/bullmq-load.js", str(server.port)]
        with server:
            subprocess.run([*load, str(WARM_UP_JOBS)], check=True)
            before_s, start_s = cpu_s(server), time.monotonic()
            subprocess.run([*load, str(jobs)], check=True)
            return jobs / (cpu_s(server) - before_s), jobs / (time.monotonic() - start_s)


def main():
    parser = argparse.ArgumentParser("scripts/ecosystem speed", description=__doc__)
    parser.add_argument("--jobs", type=int, default=30_000, help="in each run")
    parser.add_argument("--rounds", type=int, default=3, help="the servers take turns")
    arguments = parser.parse_args()
    programs = [os.environ["EVENKEEL_BIN"], redis_program("redis-server")]

    print(
        "| `appendonly` | Evenkeel, jobs per CPU-second | Redis | Ratio | Ratio of jobs per second |"
    )
    print("|---|---|---|---|---|")
    for log in ["no", "yes"]:
        rounds = [
            [measure(program, log, arguments.jobs) for program in programs]
            for _ in range(arguments.rounds)
        ]
        ours, theirs = (median(per_cpu_s for per_cpu_s, _ in runs) for runs in zip(*rounds))
        by_cpu, by_clock = (median(a[index] / b[index] for a, b in rounds) for index in (0, 1))
        print(
            f"| {log} | {ours:,.0f} | {theirs:,.0f} | {by_cpu:.2f} | {by_clock:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
