"""What RQ's worker runs."""

from rq import get_current_job


def double(number):
    return number * 2


def double_dependency():
    return get_current_job().dependency.return_value() * 2


def third_time_lucky():
    job = get_current_job()
    attempt = job.connection.incr("attempts")
    if attempt < 3:
        raise RuntimeError("not yet")
    return attempt
