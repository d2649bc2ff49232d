from django.urls import path

from arena.leaderboards import views

urlpatterns = [
    path("a/<slug:slug>/leaderboard/", views.leaderboard, name="leaderboard"),
    path("a/<slug:slug>/snapshots/<int:id>/", views.leaderboard, name="snapshot"),
]
