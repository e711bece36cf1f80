from typing import Any

from django.core.management.base import BaseCommand

from workqueues.services.demo import add_demo


class Command(BaseCommand):
    help = "Adds a few made-up queues with two weeks of history. Does nothing a second time."

    def handle(self, **options: Any) -> None:
        if queues := add_demo():
            self.stdout.write(f"Added made-up queues: {', '.join(queue.name for queue in queues)}.")
