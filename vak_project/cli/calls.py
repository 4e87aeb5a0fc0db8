"""What commands share: who is acting, and how results and refusals are printed."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce, wraps
from pathlib import Path
from typing import Any

import click
import msgspec
from django.db import InterfaceError, OperationalError

from lifecycle import jsontext
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.install import SHELL
from lifecycle.access.logins import check_email
from lifecycle.access.models import Membership
from lifecycle.catalog.scopes import Scope, parse_scope
from lifecycle.errors import InvalidInput, NotFound, StoreRefused, VakError
from lifecycle.journal.decisions import stay_current
from lifecycle.tenants.directory import find, live_tenants
from lifecycle.tenants.models import Tenant
from vak_project.server.install import prepare

# Stored text must not be able to drive the terminal that shows it.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Command = Callable[..., None]
Fields = dict[str, Any] | msgspec.Struct


@dataclass
class Call:
    as_json: bool
    tenant_name: str | None
    email: str | None

    @cached_property
    def actor(self) -> Actor:
        prepare()
        return self.find_actor()

    @cached_property
    def install_actor(self) -> Actor:
        """For what bears on every tenant, so that there is none to choose."""
        prepare()
        return self.actor if self.email or self.tenant_name else SHELL

    def find_actor(self, *, catch_up: bool = True) -> Actor:
        tenant = self._tenant()
        if catch_up:
            stay_current(tenant.id)
        users = Membership.objects.filter(tenant=tenant).order_by("created_at")
        wanted = {"login__email": check_email(self.email)} if self.email else {"role": Role.OWNER}
        if user := users.filter(**wanted).first():
            return user.actor(Via.CLI)
        if not self.email:  # A restore can leave no owner. Whoever has the shell is one.
            return Actor(tenant.id, Role.OWNER, Via.CLI)
        raise NotFound(f"{self.email} is not a user of {tenant.name}.")

    @property
    def can_ask(self) -> bool:
        return sys.stdin.isatty() and not self.as_json

    def scope(self, text: str) -> Scope:
        return parse_scope(text, actor=self.actor)

    def make_sure(self, word: str, *, yes: bool = False) -> None:
        """Have the user type a word before something that can't be undone."""
        if not (yes or self.can_ask):
            raise click.UsageError("This can't be undone. Add --yes to go ahead.")
        if not yes and click.prompt(f"Type {word} to go ahead", "", show_default=False) != word:
            raise click.Abort

    def show_fields(self, fields: Fields, /, **readable: object) -> None:
        """`readable` has values that suit a person better. --json never takes them."""
        values = {"id": None} | _as_dict(fields) | readable
        texts = {name: _text(value) for name, value in values.items()}
        lines = (f"{name}: {text}".replace(": \n", ":\n") for name, text in texts.items() if text)
        self.show(fields, (line.replace("\n", "\n  ") for line in lines))

    def show(self, value: object, text: str | Iterable[str]) -> None:
        """Print `value` for --json, and otherwise the text or its lines."""
        if self.as_json:
            click.echo(jsontext.encode(value))
        else:
            for line in [text] if isinstance(text, str) else text:
                click.echo(printable(line))

    def show_table(
        self,
        rows: Sequence[Fields],
        columns: Sequence[str],
        empty: str,
        readable: Iterable[dict[str, Any]] = (),
    ) -> None:
        """`readable` has cells for each row that suit a person better. --json never takes them."""
        better = iter(readable)
        shown = [] if self.as_json else [_as_dict(row) | next(better, {}) for row in rows]
        cells = [[column.upper().replace("_", " ") for column in columns]]
        cells += [[" ".join(_text(row[c]).split()) or "-" for c in columns] for row in shown]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        self.show(rows, lines if rows else empty)

    def _tenant(self) -> Tenant:
        if self.tenant_name:
            with suppress(NotFound):
                return find(live_tenants(), self.tenant_name)
            return find(Tenant.objects.order_by("-created_at"), self.tenant_name)
        # The demo never gets in the way of a real tenant.
        tenants = list(
            live_tenants().filter(is_demo=False) or live_tenants() or Tenant.objects.all()
        )
        if not tenants:
            raise NotFound("There is no tenant yet. Run `vak init --tenant NAME --owner EMAIL`.")
        if len(tenants) > 1:
            names = ", ".join(sorted(tenant.name for tenant in tenants))
            raise click.UsageError(f"There are several tenants. Choose one with --tenant: {names}.")
        if tenants[0].is_demo:
            click.echo(f"Working in {tenants[0].name}, since there is no other tenant.", err=True)
        return tenants[0]


limit_option = click.option(
    "--limit", type=click.IntRange(0), default=100, show_default=True, help="0 for all."
)
reason_option = click.option("--reason", required=True, help="Why. It is stored encrypted.")
yes_option = click.option("--yes", is_flag=True, help="Don't ask before going ahead.")
id_argument = click.argument("node_id", metavar="ID")
existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.encode(errors="replace").decode())


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, in the order of the help."""
    return lambda command: reduce(lambda inner, option: option(inner), options[::-1], command)


def with_call(command: Command) -> Command:
    """Add the common options, and pass a Call as the first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
    @click.option(
        "--tenant", "tenant_name", metavar="NAME", help="The tenant, if there are several."
    )
    @click.option("--as", "as_", metavar="EMAIL", help="Act as this user, not as the first owner.")
    @wraps(command)
    def run(as_json: bool, tenant_name: str | None, as_: str | None, **arguments: Any) -> None:
        root = click.get_current_context().find_root().params
        call = Call(as_json or root["as_json"], tenant_name or root["tenant"], as_ or root["as_"])
        try:
            try:
                command(call, **arguments)
            except (OperationalError, InterfaceError) as error:
                raise StoreRefused(f"A store stopped answering: {error}") from None
        except VakError as error:
            if call.as_json:
                click.echo(
                    jsontext.encode({"error": {"code": error.code, "message": _said(error)}})
                )
            refusal = click.UsageError if _is_wrong_usage(error) else click.ClickException
            raise refusal(_said(error)) from None

    return run


def _as_dict(fields: Fields) -> dict[str, Any]:
    return fields if isinstance(fields, dict) else dict(msgspec.to_builtins(fields))


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None or value == {} else str(value)


def _said(error: VakError) -> str:
    return printable(str(error))


def _is_wrong_usage(error: VakError) -> bool:
    return isinstance(error, InvalidInput) and error.code == InvalidInput.code and bool(error.param)
