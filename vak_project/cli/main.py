"""The entry point. Commands load on demand, so that help doesn't wait for Django."""

from importlib import import_module
from typing import Any

import click

from lifecycle.errors import VakError
from vak_project.loading import loading

# Each command's place, and its line in the help.
COMMANDS = {
    "serve": ("server:serve", "Run the database, the web server and the worker."),
    "stop": ("server:stop", "Stop whatever runs on this VAK_HOME."),
    "demo": ("accounts:demo", "Fill a demo tenant, and print a sign-in link for each role."),
    "init": ("accounts:init", "Create a tenant and its owner."),
    "import": ("importing:import_", "Import an export of a chat service, a data set or Vak."),
    "imports": ("importing:imports", "List imports with their counts, and stop one."),
    "data": ("data:data", "Read, search, label, hold, export and erase data."),
    "memories": ("memories:memories", "Add, recall, review and forget memories."),
    "documents": ("memories:documents", "The same for entities, skills and other documents."),
    "files": ("files:files", "Store, fetch and list files."),
    "library": ("library:library", "Version, review, share, publish and promote artifacts."),
    "checkpoints": ("checkpoints:checkpoints", "Capture a folder at a turn, and read it back."),
    "schedules": ("runs:schedules", "Say when agents have work, and see what came of each slot."),
    "runs": ("runs:runs", "List, cancel and repeat runs."),
    "traces": ("traces:traces", "Read the spans and logs that runtimes have sent."),
    "executions": ("tracked:executions", "See what runtimes ran, and its output."),
    "environments": ("tracked:environments", "See where runtimes work, and what they must remove."),
    "inbox": ("tracked:inbox", "Read what agents want someone to look at."),
    "commitments": ("tracked:commitments", "Follow what agents have promised."),
    "endpoints": ("channels:endpoints", "Connect agents to channels such as Telegram."),
    "senders": ("channels:senders", "Allow and deny who may write to an endpoint."),
    "deliveries": ("channels:deliveries", "Follow outgoing messages, and retry dead letters."),
    "incidents": ("ledgers:incidents", "List, report and resolve incidents."),
    "finops": ("ledgers:finops", "Add up tokens and cost by day, agent, model or run."),
    "ledgers": ("ledgers:ledgers", "Read the cost, routing, activity and delivery ledgers."),
    "users": ("accounts:users", "Add, invite and remove users, and issue sign-in links."),
    "tokens": ("accounts:tokens", "Create and revoke API tokens."),
    "people": ("people:people_", "Find people, and link their identities."),
    "agents": ("places:agents", "List, pause, archive and revoke agents."),
    "spaces": ("places:spaces", "List, bind and archive spaces."),
    "tenant": ("places:tenant", "Suspend, resume or offboard the tenant."),
    "webhooks": ("webhooks:webhooks", "Tell your own systems of trash, holds and erasure."),
    "evidence": ("stores:evidence", "Report costs, and see or replay what ClickHouse is sent."),
    "stores": ("stores:stores", "List Redis, ClickHouse and S3, and retire one that is gone."),
    "doctor": ("stores:doctor", "Check each store, and say how to mend what is wrong."),
}


class _Vak(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in COMMANDS.items()])

    @loading()
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        improperly_configured = import_module("django.core.exceptions").ImproperlyConfigured
        try:
            import_module("vak_project.setup").setup_django()
        except improperly_configured as error:
            raise click.ClickException(str(error)) from None
        module, name = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"vak_project.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VakError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Vak, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vak")
@click.option("--tenant", help="The tenant, if there are several.")
@click.option("--as", "as_", metavar="EMAIL", help="Act as this user, not as the first owner.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
def main(**options: object) -> None:
    """Keep what AI agents hear, remember and make, and prove that it is gone afterwards."""
