from typing import Any

from django.core.management import BaseCommand

from workqueues.server.celery import app


class Command(BaseCommand):
    help = "Runs Celery beat alone, which asks the workers for each sweep when it is due."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        app.Beat(quiet=True, redirect_stdouts=False).run()
