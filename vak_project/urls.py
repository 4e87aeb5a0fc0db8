from django.urls import include, path

urlpatterns = [
    path("", include("vak_project.api.urls")),
    path("me/", include("vak_project.member.urls")),
    path("", include("vak_project.console.urls")),
]
