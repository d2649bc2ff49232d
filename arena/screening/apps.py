from django.apps import AppConfig


class ScreeningConfig(AppConfig):
    name = "arena.screening"

    def ready(self) -> None:
        from arena.leaderboards.snapshots import after_refit
        from arena.screening.tasks import request_screening

        after_refit.append(request_screening)
