# Loaded with the settings, so that every `shared_task` finds this app in every process.
from .celery import app as celery_app

__all__ = ["celery_app"]
