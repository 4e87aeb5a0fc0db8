from django.urls import include, path

from vak_project.api.description import reference

urlpatterns = [
    path("", include("vak_project.api.urls")),
    path("reference/", reference, name="reference"),
    path("me/", include("vak_project.member.urls")),
    path("", include("vak_project.console.urls")),
]
