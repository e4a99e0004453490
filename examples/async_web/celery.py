"""Run with `celery -A examples.async_web beat` and `celery -A examples.async_web worker`.

The servers come from the variables MONGO_BEAT_URL and CELERY_BROKER_URL.
"""

from celery import Celery

app = Celery("digests")
app.conf.update(beat_scheduler="celery_mongo_beat:MongoScheduler", task_default_queue="digests")


@app.task(name="digests.send")
def send_digest(customer: int) -> str:
    return f"sent a digest to customer {customer}"
