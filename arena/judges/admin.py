from django.contrib import admin
from django.http import HttpRequest

from arena.judges.models import Judge
from arena.judges.versions import delete_judge


@admin.register(Judge)
class JudgeAdmin(admin.ModelAdmin[Judge]):
    """For deleting a judge with its verdicts. Its own pages make the changes, since they keep versions."""

    list_display = ["name", "version", "arena", "model"]
    actions = None

    def delete_model(self, request: HttpRequest, obj: Judge) -> None:
        delete_judge(obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Judge | None = None) -> bool:
        return False
