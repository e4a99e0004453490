"""`convert`: Quartz files as our YAML."""

import click

from celery_mongo_beat.cli.output import note, print_document
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import hidden_target_options
from celery_mongo_beat.errors import show
from celery_mongo_beat.sync.quartz import convert_files


def _task_map(
    ctx: click.Context, option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    tasks = {}
    for pair in pairs:
        # A .NET class name may itself hold "Version=1.0".
        job_class, _, task = (part.strip() for part in pair.rpartition("="))
        if not job_class or not task:
            raise click.BadParameter(f"expected CLASS=TASK, got {show(pair)}")
        tasks[job_class] = task
    return tasks


@click.command("convert")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--task",
    "task_map",
    metavar="CLASS=TASK",
    multiple=True,
    callback=_task_map,
    help="The Celery task for a job class. Repeatable.",
)
@click.option("--timezone", metavar="ZONE", help="The zone that Quartz ran in.")
@hidden_target_options
def command(files: tuple[str, ...], task_map: dict[str, str], timezone: str | None) -> None:
    """Turn Quartz XML or quartz-job-synchronizer YAML into our YAML.

    The YAML goes to standard output, and notes on it to standard error. Needs no database.

    \b
      convert quartz_jobs.xml --task com.acme.ReportJob=reports.build > schedules.yaml
    """
    with progress("Converting"):
        conversion = convert_files(files, task_map, timezone)
    print_document(conversion.yaml)
    note(*(f"Note: {each}" for each in conversion.notes))
