from typing import Any

from django.utils.module_loading import autodiscover_modules

from arena import queues
from arena.management import SiteCommand


class Command(SiteCommand):
    help = "Runs refits and long jobs. `arena serve` starts one worker by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        autodiscover_modules("tasks")
        for sweep in queues.sweeps:
            sweep()
        queues.slow.create_consumer(workers=2, periodic=False, max_delay=1).start()
        queues.quick.create_consumer(workers=4, max_delay=0.25, shutdown_timeout=5).run()
