"""`import`: move in from another scheduler."""

import click

from celery_mongo_beat.cli.exits import Exit, leave
from celery_mongo_beat.cli.options import dry_run_option, json_option
from celery_mongo_beat.cli.output import note
from celery_mongo_beat.cli.plan_view import print_plan
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.sync.importers import KINDS, read_scheduler


@click.command("import")
@click.argument("kind", metavar="KIND", type=click.Choice(KINDS, False))
@click.argument("source")
@click.option("--timezone", metavar="ZONE", help="The old scheduler's zone. Default: the app's.")
@click.option("--database", metavar="NAME", help="celerybeat-mongo: its database.")
@click.option("--collection", metavar="NAME", help="celerybeat-mongo: its collection.")
@click.option("--key-prefix", metavar="PREFIX", help="redbeat: its redbeat_key_prefix.")
@dry_run_option
@target_options()
@json_option
def command(
    kind: str, source: str, timezone: str | None, dry_run: bool, as_json: bool, **where: str | None
) -> None:
    """Move schedules in from another scheduler, with their progress.

    It only reads SOURCE, and can be repeated.

    \b
      import celerybeat-mongo mongodb://localhost/celery
      import redbeat redis://localhost:6379/0
      import django-celery-beat dump.json
    """
    schedules = current_target().for_writing()
    with progress("Importing") as step:
        zone = timezone or schedules.defaults().timezone
        imported = read_scheduler(kind, source, zone, **where)
        plan = schedules.reconcile(imported.declarations, dry_run=dry_run, progress=step)
    print_plan(plan, applied=not dry_run, as_json=as_json, notes=imported.notes)
    note(*(f"Note: {each}" for each in imported.notes))
    if plan.conflicts:
        leave(Exit.CONFLICT)
