"""Converts Quartz's XML and quartz-job-synchronizer's YAML into our file format."""

from celery_mongo_beat.sync.quartz.convert import Conversion, convert_files

__all__ = ["Conversion", "convert_files"]
