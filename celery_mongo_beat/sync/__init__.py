"""From declarations, wherever they are written, to stored schedules."""
