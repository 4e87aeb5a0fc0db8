"""The Keys screen: where keys are kept, rotating them, and escrow. It never shows a key."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.access.install import can_for_install
from lifecycle.keystore.custody import KeyStatus, key_status, rotate_signing_key
from lifecycle.keystore.escrow import LONGEST_PASSPHRASE, SHORTEST_PASSPHRASE, issue_escrow
from lifecycle.keystore.rotation import start_rotation
from vak_project.console.account.fresh import Fresh
from vak_project.console.confirm import Confirm, Prompt, TypedForm
from vak_project.console.names import Directory
from vak_project.console.pages import Page
from vak_project.downloads import small_file

ESCROW_FILE = "vak-escrow.json"


class Keys(Page):
    shows_tallies = True
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        keys = key_status(actor=self.actor)
        knows_issuers = can_for_install(self.actor, Permission.OVERSEE)
        names = Directory(one.issued_by for one in keys.escrows if knows_issuers)
        return self.show(
            "protection/keys.html",
            title="Keys",
            keys=keys,
            pulse=_pulse(keys),
            escrows=[(one, names.name(one.issued_by)) for one in keys.escrows],
            may_manage=can_for_install(self.actor, Permission.MANAGE_TENANT),
        )


class Pulse(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(_pulse(key_status(actor=self.actor)), "text/plain")


def _pulse(keys: KeyStatus) -> str:
    """Empty unless a rotation is under way."""
    return "".join(f"{one.id}-{one.rewrapped}" for one in keys.rotations if not one.finished_at)


class Rotate(Confirm):
    needs = Permission.MANAGE_TENANT
    template = "rotate_key.html"

    def preview(self) -> Prompt:
        keys = key_status(actor=self.actor)
        return Prompt(
            "Rotate the organization's key",
            "" if _pulse(keys) else "Rotate the key",
            reverse("admin:keys"),
            {"keys": keys},
            tone="primary",
        )

    def act(self, given: dict[str, Any]) -> HttpResponse:
        start_rotation(actor=self.actor)
        messages.success(self.request, "The new key is in use. The worker will do the rest.")
        return redirect("admin:keys")


class ReplaceSigningKey(Confirm):
    needs = Permission.MANAGE_TENANT
    for_install = True
    template = "replace_signing_key.html"

    def preview(self) -> Prompt:
        return Prompt("Replace the signing key", "Replace the key", reverse("admin:keys"), {})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        rotate_signing_key(actor=self.actor)
        messages.success(self.request, "The signing key is replaced. Hand out the new public key.")
        return redirect("admin:keys")


def _passphrase_field(label: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class EscrowForm(TypedForm):
    word = "ESCROW"
    field_order = ("passphrase", "again")

    passphrase = _passphrase_field(
        "Passphrase",
        min_length=SHORTEST_PASSPHRASE,
        max_length=LONGEST_PASSPHRASE,
        help_text=f"At least {SHORTEST_PASSPHRASE} characters. Vak can't recover it.",
    )
    again = _passphrase_field("The passphrase again")

    def clean_again(self) -> str:
        again: str = self.cleaned_data["again"]
        if again != self.cleaned_data.get("passphrase", again):
            raise forms.ValidationError("The two passphrases differ.")
        return again


class IssueEscrow(Confirm):
    needs = Permission.MANAGE_TENANT
    fresh = Fresh.TO_OPEN
    for_install = True
    template = "issue_escrow.html"
    form_class = EscrowForm

    def preview(self) -> Prompt:
        facts: dict[str, object] = {"file": ESCROW_FILE}
        return Prompt("Issue an escrow bundle", "Issue and download", reverse("admin:keys"), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        bundle = issue_escrow(given["passphrase"], actor=self.actor)
        return small_file(bundle, "application/json", ESCROW_FILE)
