import ipaddress

import click
from django.conf import settings

from lifecycle.access.links import issue_setup_link, needs_setup
from vak_project.cli.calls import Call, with_call
from vak_project.server import supervisor
from vak_project.server.install import base_url
from vak_project.server.postgres import Postgres
from vak_project.server.processes import DEFAULT_PORT, stop_server


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--host", type=ipaddress.IPv4Address, default="127.0.0.1", show_default=True)
@click.option("--only", type=click.Choice(supervisor.PARTS), help="For one of several machines.")
@with_call
def serve(call: Call, host: ipaddress.IPv4Address, port: int, only: str | None) -> None:
    """Run the database, the web server and the worker until stopped. Port 0 picks a free one."""
    if not host.is_loopback and not settings.PUBLIC_URL:
        raise click.UsageError("To listen beyond loopback, set VAK_URL to the address users type.")
    if only and settings.EMBEDDED_DATABASE:
        raise click.UsageError("--only needs VAK_DATABASE_URL, for the other part to share.")

    def announce() -> None:
        if only == "worker":
            call.show({"url": None, "setup_url": None}, "Vak's worker is running.")
            return
        url = base_url()
        setup = f"{url}/admin/setup/{issue_setup_link()}/" if needs_setup() else None
        next_step = (
            f"Create the owner with this one-time link:\n  {setup}"
            if setup
            else f"The console is at {url}/admin/"
        )
        call.show(
            {"url": url, "setup_url": setup},
            f"Vak is running, with its data in {settings.VAK_HOME.path}\n{next_step}",
        )

    supervisor.serve(str(host), port, [only] if only else supervisor.PARTS, announce)


@click.command()
@with_call
def stop(call: Call) -> None:
    """Stop whatever runs on this VAK_HOME, the embedded database included."""
    home = settings.VAK_HOME
    stopped = stop_server(home)
    if home.postgres.exists():
        home.create()
        stopped |= Postgres(home).stop()
    call.show({"stopped": stopped}, "Stopped." if stopped else "Nothing was running.")
