"""A Celery application. The worker finds its server in CELERY_BROKER_URL."""

from celery import Celery

app = Celery("celery_tasks")


@app.task(name="double")
def double(number):
    return number * 2


@app.task(name="total")
def total(numbers):
    return sum(numbers)


@app.task(name="third_time_lucky", bind=True)
def third_time_lucky(task):
    if task.request.retries < 2:
        raise task.retry(countdown=0.1)
    return task.request.retries
