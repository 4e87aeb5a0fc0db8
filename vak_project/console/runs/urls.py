from django.urls import URLPattern, URLResolver, include, path

from lifecycle.runs.schedules import VERBS
from reconciler.incidents import VERBS as INCIDENT_VERBS
from vak_project.console.runs import finops, incidents, runs, schedules, traces

_run = [
    path("", runs.OneRun.as_view(), name="run"),
    path("pulse/", runs.Pulse.as_view(), name="run_pulse"),
    path("cancel/", runs.CancelRun.as_view(), name="cancel_run"),
    path("rerun/", runs.Rerun.as_view(), name="rerun"),
    path("backfill/", runs.Backfill.as_view(), name="backfill"),
]
_schedule = [
    path("", schedules.OneSchedule.as_view(), name="schedule"),
    path("edit/", schedules.EditSchedule.as_view(), name="edit_schedule"),
    path("run/", schedules.RunNow.as_view(), name="run_now"),
    path("delete/", schedules.DeleteSchedule.as_view(), name="delete_schedule"),
    *(
        path(f"{verb}/", schedules.Move.as_view(), {"state": state}, name=f"{verb}_schedule")
        for verb, state in VERBS.items()
    ),
]
_incident = [
    path("", incidents.OneIncident.as_view(), name="incident"),
    *(
        path(f"{verb}/", incidents.Move.as_view(), {"state": state}, name=f"{verb}_incident")
        for verb, state in INCIDENT_VERBS.items()
    ),
]
urlpatterns: list[URLPattern | URLResolver] = [
    path("runs/", runs.Runs.as_view(), name="runs"),
    path("runs/<uuid:run_id>/", include(_run)),
    path("finops/", finops.FinOps.as_view(), name="finops"),
    path("finops/<slug:ledger>/", finops.Entries.as_view(), name="ledger"),
    path("incidents/", incidents.Incidents.as_view(), name="incidents"),
    path("incidents/new/", incidents.NewIncident.as_view(), name="new_incident"),
    path("incidents/<uuid:incident_id>/", include(_incident)),
    path("traces/", traces.Traces.as_view(), name="traces"),
    path("traces/<uuid:trace_id>/", traces.OneTrace.as_view(), name="trace"),
    path("schedules/", schedules.Schedules.as_view(), name="schedules"),
    path("schedules/new/", schedules.NewSchedule.as_view(), name="new_schedule"),
    path("schedules/<uuid:schedule_id>/", include(_schedule)),
]
