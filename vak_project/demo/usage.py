"""What the demo's agents report of their calls to a model. The figures are made up."""

from functools import partial

from lifecycle.access.actor import Actor
from lifecycle.access.rates import set_rate_limit
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.evidence.models import LIFETIME
from lifecycle.evidence.reports import Dispatch, report
from lifecycle.ids import conversation_ref
from vak_project.demo import scripts
from vak_project.demo.cast import Cast, History
from vak_project.demo.scripts import Script

_PROVIDER, _MODEL = "example", "example-small"
# Their events have reached their age. A hold keeps the first one's, and the second's expire.
_AGED = (scripts.FORK, scripts.WINTER_HOURS)


def history(cast: Cast, operator: Actor) -> History:
    recent = [script for script in scripts.ALL if script.days_ago < LIFETIME.days]
    support = cast.agents[scripts.SUPPORT].agent_id
    assert support
    return [
        *((script.days_ago, partial(_report, cast, script)) for script in (*_AGED, *recent)),
        (12, lambda: set_rate_limit(Scope(ScopeKind.AGENT, support), 600, actor=operator)),
    ]


def _report(cast: Cast, script: Script) -> None:
    about = conversation_ref(cast.id_of(script))
    calls = []
    for turn in script.turns:
        sent, got = 200 * len(turn.items), len(turn.items[-1]["content"]) // 4
        calls.append(
            Dispatch(
                sent,
                got,
                sent + 5 * got,
                outcome="ok",
                duration_ms=30 * got,
                conversation=about,
                provider=_PROVIDER,
                model=_MODEL,
            )
        )
    report(calls, actor=cast.agents[script.agent])
