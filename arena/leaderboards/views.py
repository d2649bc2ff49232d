from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from arena.catalog.models import Arena
from arena.leaderboards import snapshots


def leaderboard(request: HttpRequest, slug: str, id: int | None = None) -> HttpResponse:
    arena = get_object_or_404(Arena, slug=slug)
    if not arena.shows_board_to(request.user):
        raise Http404
    shown = snapshots.shown_to(arena, request.user)
    snapshot = get_object_or_404(shown, pk=id) if id else shown.first()
    board = snapshots.board_for(snapshot, request.user) if snapshot else None
    return render(request, "leaderboards/ranking.html", {"arena": arena, "board": board})
