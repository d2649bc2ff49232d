from django.apps import AppConfig


class ScoresConfig(AppConfig):
    name = "arena.scores"

    def ready(self) -> None:
        from arena.leaderboards.scores import scores
        from arena.scores.metrics import METRICS
        from arena.scores.models import figures_of, last_changed

        scores.measures = {key: metric for key, metric in METRICS.items() if metric.is_comparable}
        scores.figures_of, scores.last_changed = figures_of, last_changed
