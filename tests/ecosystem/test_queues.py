"""Job queues. The server is killed with jobs queued, and under a running worker."""

import os
import subprocess
import sys
from datetime import timedelta

import celery
import pytest
import rq
import rq_tasks
from servers import HERE, PATIENCE_S, running, wait_until


@pytest.mark.parametrize("crashes", [False, True], ids=["steady", "killed"])
def test_bullmq(server, crashes):
    command = ["timeout", str(PATIENCE_S), "node", HERE / "node/bullmq.js", str(server.port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"midway\n"
        if crashes:
            server.crash()
        program.communicate()
        assert program.returncode == 0


def test_celery(server):
    app = celery.Celery(broker=server.url, backend=server.url)
    doubles = [app.signature("double", [number]) for number in range(20)]
    results = [
        app.send_task("double", [21], countdown=2),
        app.send_task("third_time_lucky"),
        celery.chord(doubles, app.signature("total"), app=app).delay(),
    ]
    server.crash()

    worker = [sys.executable, "-m", "celery", "--app=celery_tasks", "worker", "--pool=threads"]
    addresses = {"CELERY_BROKER_URL": server.url, "CELERY_RESULT_BACKEND": server.url}
    with running(worker, cwd=HERE, env=os.environ | addresses):
        assert [result.get(PATIENCE_S) for result in results] == [42, 2, 380]
        server.crash()
        with celery.Celery(broker=server.url, backend=server.url) as later:
            assert [later.AsyncResult(result.id).result for result in results] == [42, 2, 380]
            assert later.send_task("double", [4]).get(PATIENCE_S) == 8
            assert wait_until(later.control.ping, "the worker to answer a broadcast")


def test_rq(server):
    def values(jobs):
        wait_until(lambda: all(job.is_finished for job in jobs), "the jobs to finish")
        return [job.return_value(refresh=True) for job in jobs]

    queue = rq.Queue(connection=server.client())
    first = queue.enqueue(rq_tasks.double, 1)
    jobs = [
        first,
        queue.enqueue(rq_tasks.double_dependency, depends_on=first),
        queue.enqueue(rq_tasks.third_time_lucky, retry=rq.Retry(max=2)),
        queue.enqueue_in(timedelta(seconds=2), rq_tasks.double, 21),
    ]
    server.crash()

    command = [sys.executable, "-m", "rq.cli", "worker", "--with-scheduler", "--url", server.url]
    with running(command, cwd=HERE) as worker:
        try:
            assert values(jobs) == [2, 4, 3, 42]
            (registered,) = rq.Worker.all(queue=queue)
            # RQ's worker reconnects only while it waits for a job.
            clients = queue.connection.client_list
            wait_until(
                lambda: any("b" in client["flags"] for client in clients()), "an idle worker"
            )
            server.crash()
            assert values([*jobs, queue.enqueue(rq_tasks.double, 4)]) == [2, 4, 3, 42, 8]
            assert rq.Worker.all(queue=queue) == [registered]
        finally:
            # It must be left to stop its scheduler's process.
            worker.terminate()
            worker.wait(PATIENCE_S)
