"""redis-py's own tests. Only those that docs/compatibility.md names may fail."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from servers import HERE

# The modules that test a single server. The others test the client alone, clusters, modules or
# a cloud's identity service.
MODULES = """cache command_parser commands connection_pool encoding function
    hash keyspace_notifications lock monitor multiprocessing pipeline pubsub scripting"""


def test_redis_py_suite(server, tmp_path, capsys):
    source = Path(os.environ["ECOSYSTEM"], "redis-py")
    files = [path for name in MODULES.split() for path in source.glob(f"tests/**/test_{name}.py")]
    files = [path for path in files if path.parent.name in ("tests", "test_asyncio")]
    report = tmp_path / "report.xml"
    command = [sys.executable, "-m", "pytest", "-p", "own_server_only", "-q", "--tb=short"]
    command += [f"--redis-url={server.url}", f"--redis-mod-url={server.url}"]
    command += [f"--junit-xml={report}", *sorted(files)]
    # Only these variables, as others would point the suite at other servers.
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": HERE}
    run = subprocess.run(command, cwd=source, env=environment, check=False)
    assert run.returncode in (0, 1), "the suite did not run to its end"

    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = [case for case in cases if {"failure", "error"} & {child.tag for child in case}]
    skipped = sum(case.find("skipped") is not None for case in cases)
    passed = len(cases) - len(failed) - skipped
    with capsys.disabled():
        print(f"({passed} passed, {len(failed)} failed, {skipped} skipped) ", end="")

    manual = (HERE / "../../docs/compatibility.md").read_text()
    explained = set(re.findall(r"`(test_\w+)`", manual))
    unexplained = {case.get("name").partition("[")[0] for case in failed} - explained
    assert not unexplained, sorted(unexplained)
    assert passed > 1000
