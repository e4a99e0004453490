"""A Celery Beat scheduler that keeps its schedules in MongoDB."""
