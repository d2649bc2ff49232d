from django.urls import path

from arena.screening import views

urlpatterns = [
    path("a/<slug:slug>/check/", views.check_page, name="check"),
    path("manage/<slug:slug>/review/", views.review_page, name="review"),
    path("manage/<slug:slug>/review/<int:id>/", views.case_page, name="case"),
    path("manage/<slug:slug>/review/<int:id>/decide/", views.decide, name="decide-case"),
]
