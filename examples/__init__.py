"""Small apps that show celery-mongo-beat at work. `make demo` runs two of them."""
