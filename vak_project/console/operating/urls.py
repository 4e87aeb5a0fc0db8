from django.urls import path

from vak_project.console.operating import audit, home, operations

urlpatterns = [
    path("", home.Home.as_view(), name="index"),
    path("lifecycle/", operations.Lifecycle.as_view(), name="lifecycle"),
    path("lifecycle/control/", operations.Control.as_view(), name="control"),
    path("lifecycle/resume-expiry/", operations.ResumeExpiry.as_view(), name="resume_expiry"),
    path("audit/", audit.AuditLog.as_view(), name="audit"),
]
