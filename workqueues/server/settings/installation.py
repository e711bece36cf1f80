"""Where this installation keeps its data, and how it is reached."""

from pathlib import Path

import environ

env = environ.Env()

DATA_DIR = Path(env.str("WORKQUEUES_DATA_DIR", "/tmp/workqueues"))
SECRET_KEY = env.str("WORKQUEUES_SECRET_KEY", "replaced by a generated key")
DEBUG = False
ALLOWED_HOSTS = ["*"]
PUBLIC_URL = env.str("WORKQUEUES_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")

DATABASES = {"default": env.db("DATABASE_URL", "postgres:///workqueues")}
DATABASES["default"]["OPTIONS"] = {"pool": {"min_size": 1, "max_size": 16}, "prepare_threshold": 5}
