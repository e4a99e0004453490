"""Run with `celery -A examples.billing beat` and `celery -A examples.billing worker`.

The servers come from the variables MONGO_BEAT_URL and CELERY_BROKER_URL.
"""

from celery import Celery, Task
from celery.schedules import crontab
from celery.utils.log import get_task_logger

from celery_mongo_beat import current_run, retry_in_queue

log = get_task_logger(__name__)

app = Celery("billing")
app.conf.update(
    beat_scheduler="celery_mongo_beat:MongoScheduler",
    task_default_queue="billing",
    # This app's beats and workers touch these queues and no others.
    mongo_beat_queues=["billing", "billing-retries"],
    beat_schedule={
        # Each second is billed, so a late slot is still run on its own.
        "meter-usage": {"task": "billing.meter", "schedule": 1, "misfire": "all"},
        "charge-42": {"task": "billing.charge", "schedule": crontab(0, 9, "mon"), "args": [42]},
    },
)


@app.task(name="billing.meter")
def meter() -> str:
    run = current_run()
    return f"metered up to {run.slot:%H:%M:%S}" if run else "metered on request"


@retry_in_queue("billing-retries")
@app.task(
    name="billing.charge",
    queue="billing",
    bind=True,
    autoretry_for=(TimeoutError,),
    default_retry_delay=1,
)
def charge(self: Task, customer: int) -> str:
    """Stands in for a call to a payment provider that answers only at the third try."""
    log.info("Charging, from queue %s", self.request.delivery_info["routing_key"])
    if self.request.retries < 2:
        raise TimeoutError("the payment provider did not answer")
    return f"charged customer {customer}"
