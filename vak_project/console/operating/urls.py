from django.urls import include, path

from vak_project.console.operating import (
    audit,
    checklist,
    exporting,
    exports,
    folders,
    home,
    limiting,
    notices,
    operations,
    places,
    rates,
    storage,
    stores,
    tokens,
    transitions,
    users,
    webhooks,
)

_space = [
    path("", places.SpacePage.as_view(), name="space"),
    path("folders/new/", folders.Bind.as_view(), name="bind"),
    path("folders/<uuid:binding_id>/trust/", folders.Trust.as_view(), name="trust"),
    path("folders/<uuid:binding_id>/unbind/", folders.Unbind.as_view(), name="unbind"),
    path("<slug:verb>/", transitions.MoveSpace.as_view(), name="move_space"),
]
_agent = [
    path("", places.AgentPage.as_view(), name="agent"),
    path("<slug:verb>/", transitions.MoveAgent.as_view(), name="move_agent"),
]
_export = [
    path("", exports.Progress.as_view(), name="export"),
    path("bundle.zip", exports.Bundle.as_view(), name="export_bundle"),
    path("receipt.json", exports.ReceiptFile.as_view(), name="export_receipt"),
    path("discard/", exports.Discard.as_view(), name="discard_export"),
]
_webhook = [
    path("", webhooks.OneWebhook.as_view(), name="webhook"),
    path("test/", webhooks.SendTest.as_view(), name="test_webhook"),
    path("retry/", webhooks.Retry.as_view(), name="retry_webhook"),
    path("remove/", webhooks.RemoveWebhook.as_view(), name="remove_webhook"),
]
urlpatterns = [
    path("", home.Home.as_view(), name="index"),
    path("setup/", checklist.Checklist.as_view(), name="checklist"),
    path("notices/", notices.Notices.as_view(), name="notices"),
    path("notices/<uuid:notice_id>/read/", notices.MarkRead.as_view(), name="read_notice"),
    path("storage/", storage.Storage.as_view(), name="storage"),
    path("storage/quota/", limiting.SetQuota.as_view(), name="set_quota"),
    path("storage/rate-limit/", rates.SetRateLimit.as_view(), name="set_rate_limit"),
    path("stores/", stores.Stores.as_view(), name="stores"),
    path("stores/repair/", stores.Repair.as_view(), name="repair"),
    path("stores/replay/", stores.Replay.as_view(), name="replay"),
    path("lifecycle/", operations.Lifecycle.as_view(), name="lifecycle"),
    path("lifecycle/control/", operations.Control.as_view(), name="control"),
    path("lifecycle/resume-expiry/", operations.ResumeExpiry.as_view(), name="resume_expiry"),
    path("audit/", audit.AuditLog.as_view(), name="audit"),
    path("audit/export/", exporting.AuditExport.as_view(), name="audit_export"),
    path("organization/", places.TenantPage.as_view(), name="tenant"),
    path("organization/<slug:verb>/", transitions.MoveTenant.as_view(), name="move_tenant"),
    path("spaces/", places.Spaces.as_view(), name="spaces"),
    path("spaces/<uuid:space_id>/", include(_space)),
    path("agents/", places.Agents.as_view(), name="agents"),
    path("agents/<uuid:agent_id>/", include(_agent)),
    path("webhooks/", webhooks.Webhooks.as_view(), name="webhooks"),
    path("webhooks/new/", webhooks.NewWebhook.as_view(), name="new_webhook"),
    path("webhooks/<uuid:webhook_id>/", include(_webhook)),
    path("exports/", exports.Exports.as_view(), name="exports"),
    path("exports/new/", exporting.new_export, name="new_export"),
    path("exports/<uuid:export_id>/", include(_export)),
    path("users/", users.Users.as_view(), name="users"),
    path("users/<uuid:login_id>/role/", users.SetRole.as_view(), name="set_role"),
    path("users/<uuid:login_id>/remove/", users.RemoveUser.as_view(), name="remove_user"),
    path("tokens/", tokens.Tokens.as_view(), name="tokens"),
    path("tokens/<uuid:token_id>/revoke/", tokens.RevokeToken.as_view(), name="revoke_token"),
]
