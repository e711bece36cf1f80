"""Django's settings, read from the environment."""

from pathlib import Path

import environ

env = environ.Env()

DATA_DIR = Path(env.str("WORKQUEUES_DATA_DIR", "/tmp/workqueues"))
SECRET_KEY = env.str("WORKQUEUES_SECRET_KEY", "replaced by a generated key")
DEBUG = False
ALLOWED_HOSTS = ["*"]

DATABASES = {"default": env.db("DATABASE_URL", "postgres:///workqueues")}
DATABASES["default"]["OPTIONS"] = {"pool": {"min_size": 1, "max_size": 16}, "prepare_threshold": 5}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "workqueues",
    "portal",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django_celery_beat",
    "django_filters",
    "pgtrigger",
]

USE_TZ = True
TIME_ZONE = "UTC"
