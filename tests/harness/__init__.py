"""End-to-end set-up: pytest-celery's nodes, backed by local processes."""
