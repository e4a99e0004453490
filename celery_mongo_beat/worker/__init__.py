"""What runs in workers: the guard against copies, run records, and `retry_in_queue`."""
