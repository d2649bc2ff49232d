from django.urls import path

from arena.planning import views

urlpatterns = [path("manage/<slug:slug>/planning/", views.planning_page, name="planning")]
