"""Run with `celery -A examples.reports beat` and `celery -A examples.reports worker`.

The servers come from the variables MONGO_BEAT_URL and CELERY_BROKER_URL.
"""

from celery import Celery

from celery_mongo_beat import current_run

app = Celery("reports")
app.conf.update(
    beat_scheduler="celery_mongo_beat:MongoScheduler",
    task_default_queue="reports",
    mongo_beat_queues=["reports"],
    mongo_beat_files=["examples.reports:schedules.yaml"],
)


@app.task(name="reports.build")
def build(full: bool = False) -> str:
    run = current_run()
    since = run.previous_slot if run and not full else None
    return f"built a report from {since:%H:%M:%S}" if since else "built a whole report"


@app.task(name="reports.mail")
def mail(to: str) -> str:
    return f"mailed {to}"
