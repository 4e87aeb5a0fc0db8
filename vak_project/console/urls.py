from uuid import UUID

from django.urls import include, path, register_converter
from django.views.generic import RedirectView

from lifecycle.errors import NotFound
from lifecycle.ids import conversation_ref, parse_id
from vak_project.console import holds, retention, sign_in
from vak_project.console.conversations import detail, listing, moves
from vak_project.console.erasures import confirming, queue, receipts


class ConversationId:
    """Reads an id with or without its prefix, and writes it with."""

    regex = "[^/]+"

    def to_python(self, value: str) -> UUID:
        try:
            return parse_id(value)
        except NotFound:
            raise ValueError from None

    def to_url(self, value: UUID) -> str:
        return conversation_ref(value)


register_converter(ConversationId, "conversation")

_to_retention = RedirectView.as_view(url="/admin/retention/")
_conversation = [
    path("", detail.Transcript.as_view(), name="conversation"),
    path("lifecycle/", detail.History.as_view(), name="conversation_lifecycle"),
    path("receipts/", detail.Receipts.as_view(), name="conversation_receipts"),
    path("erase/", confirming.Erase.as_view(), name="erase"),
]
_erasure = [
    path("", queue.Progress.as_view(), name="erasure"),
    path("approve/", confirming.Approve.as_view(), name="approve"),
    path("again/", _to_retention, name="erasure_again"),
    path("cancel/", queue.Cancel.as_view(), name="cancel"),
    path("receipt/", receipts.PrintedReceipt.as_view(), name="receipt"),
    path("receipt.json", receipts.ReceiptFile.as_view(), name="receipt_file"),
]
_console = [
    path("", include("vak_project.console.operating.urls")),
    path("setup/<secret>/", sign_in.set_up, name="setup"),
    path("link/<secret>/", sign_in.open_link, name="link"),
    path("logout/", sign_in.sign_out, name="logout"),
    path("conversations/", listing.Conversations.as_view(), name="conversations"),
    path("conversations/move/", moves.Move.as_view(), name="move"),
    path("conversations/trash/", moves.Trash.as_view(), name="trash"),
    path("conversations/<conversation:node_id>/", include(_conversation)),
    path("retention/", retention.Retention.as_view(), name="retention"),
    path("retention/attach/", _to_retention, name="attach_label"),
    path("holds/", _to_retention, name="holds"),
    path("holds/new/", holds.PlaceHold.as_view(), name="place_hold"),
    path("holds/<uuid:hold_id>/", _to_retention, name="hold"),
    path("holds/<uuid:hold_id>/release/", holds.ReleaseHold.as_view(), name="release"),
    path("reviews/", _to_retention, name="reviews"),
    path("people/", _to_retention, name="people"),
    path("people/<uuid:person_id>/", _to_retention, name="person"),
    path("subject-requests/", _to_retention, name="subject_requests"),
    path("subject-requests/<uuid:request_id>/", _to_retention, name="subject_request"),
    path("erasures/new/", _to_retention, name="new_erasure"),
    path("erasures/", queue.Queue.as_view(), name="erasures"),
    path("erasures/public-key.pem", receipts.PublicKey.as_view(), name="public_key"),
    path("erasures/<uuid:request_id>/", include(_erasure)),
]
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index"), name="root"),
    # allauth looks these up by name, and unfold's templates look for the `admin` namespace.
    path("admin/login/", sign_in.SignIn.as_view(), name="account_login"),
    path("admin/password/", sign_in.ChangePassword.as_view(), name="account_change_password"),
    path("admin/password/set/", sign_in.SetPassword.as_view(), name="account_set_password"),
    path("admin/", include((_console, "admin"))),
]
