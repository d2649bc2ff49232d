from django.apps import AppConfig


class PlanningConfig(AppConfig):
    name = "arena.planning"

    def ready(self) -> None:
        from arena.leaderboards.snapshots import after_refit
        from arena.planning.tasks import replan_pairs

        after_refit.append(replan_pairs)
