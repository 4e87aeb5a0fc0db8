"""Importing an export."""

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s

from lifecycle import jsontext
from lifecycle.access.actor import Permission
from lifecycle.importers.importing import Choices
from lifecycle.importers.shape import Split
from lifecycle.importers.uploaded import Upload, import_upload
from lifecycle.objects import blobs
from lifecycle.objects.uploads import check_name
from vak_project.api.base import Input
from vak_project.api.errors import error_response, json_response
from vak_project.api.receiving import Receiving
from vak_project.api.structs import one_person, schema_of
from vak_project.documents.imports import Import
from vak_project.progress import LINES, lines_response, wants_lines


class NewImport(Input):
    strict = True

    person = s.CharField(required=False, help_text="Or the Vak-Person header.")
    agent = s.CharField(required=False, help_text="A new name creates it.")
    space = s.CharField(required=False, help_text="A new name creates it.")
    split = s.ChoiceField([one.value for one in Split], required=False)
    dry_run = s.BooleanField(default=False, help_text="Only count, and store nothing.")
    size = s.IntegerField(required=False, min_value=0, help_text="Needed if it is sent in chunks.")


class Imports(Receiving):
    @extend_schema(
        parameters=[NewImport],
        request={"*/*": OpenApiTypes.BINARY},
        responses={(200, kind): schema_of(Import) for kind in ("application/json", LINES)},
    )
    def post(self, request: HttpRequest) -> HttpResponseBase:
        """The body is the export itself. Accept application/x-ndjson to follow its progress."""
        with self.draining():
            self.actor.require(Permission.IMPORT)
            given = self.checked(NewImport, request.GET)
            choices = Choices(
                one_person(given.get("person"), self.header("Vak-Person")),
                given.get("agent"),
                given.get("space"),
                Split(given["split"]) if "split" in given else None,
                given["dry_run"],
            )
            name = check_name(self.header("Vak-File-Name") or "upload")
            upload = self._received(self.declared(given.get("size")))
        reports = import_upload(upload, name, choices, actor=self.actor)
        if wants_lines(request):
            return lines_response(
                reports, Import.of, lambda error: jsontext.decode(error_response(error).content)
            )
        *_, report = reports
        return json_response(Import.of(report))

    def _received(self, size: int | None) -> Upload:
        self.refuse_form()
        if (size or 0) > blobs.MAX_OBJECT_BYTES:
            raise blobs.too_large()
        upload = Upload()
        try:
            for chunk in self.chunks(size):
                upload.write(chunk)
        except BaseException:
            upload.close()
            raise
        return upload
