from django.urls import include, path

urlpatterns = [
    path("", include("vak_project.api.urls")),
    path("", include("vak_project.console.urls")),
]
