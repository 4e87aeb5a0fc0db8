"""Random trees of labels, against an oracle that walks up from each conversation."""

import random
from datetime import timedelta

import pytest

from governance.retention.changes import Attach, Save
from governance.retention.labels import effective_policy
from governance.retention.rules import Rule, RuleClass, Step, parse_rules, resolve
from governance.retention.settings import change_settings
from lifecycle.catalog.models import Node, OnExpiry
from lifecycle.catalog.states import archive, trash
from lifecycle.tenants.directory import provide_agent

PERIODS = (None, None, 10, 20, 20, 45, 400)


def random_rule(rng):
    delete_after = rng.choice(PERIODS)
    on_expiry = rng.choice(["erase", "archive", "review"]) if delete_after else "erase"
    return {"retain_for": rng.choice(PERIODS), "delete_after": delete_after, "on_expiry": on_expiry}


def oracle(upwards, skip=()):
    """`upwards` has (rule or None, breaks) for each label, nearest first. It tries each day."""
    rules = []
    for rule, breaks in upwards:
        rules += [rule] if rule else []
        if breaks:
            break
    keep = next(d for d in range(500) if all(d >= (r["retain_for"] or 0) for r in rules))
    for day in range(500):
        for action in ("review", "archive", "erase"):
            ending = [r for r in rules if (r["delete_after"], r["on_expiry"]) == (day, action)]
            if ending and action not in skip:
                return keep or None, max(day, keep), action
    return keep or None, None, "erase"


def test_any_chain_resolves_as_the_oracle_says():
    rng = random.Random(20270102)
    for _ in range(1500):
        links = [
            (random_rule(rng) if rng.random() < 0.8 else None, rng.random() < 0.25)
            for _ in range(rng.randrange(5))
        ]
        chain = [
            Step(None, None, parse_rules([{"class": "conversation", **rule}] if rule else []), cut)
            for rule, cut in links
        ]
        assert resolve(chain, RuleClass.CONVERSATION)[:3] == oracle(links[::-1]), links


@pytest.mark.parametrize("seed", range(4))
def test_stored_due_dates_follow_the_oracle_through_random_changes(acme, wait, seed):
    rng = random.Random(seed)
    change_settings(cooling_days=0, actor=acme.steward)
    wait(days=8)
    homes = {f"agent{n}": f"space{rng.randrange(2)}" for n in range(3)}
    for agent, space in homes.items():
        provide_agent(agent, space, actor=acme.owner)
    rules = {acme.label(**rule): rule for rule in (random_rule(rng) for _ in range(4))}
    paths, attached = {}, {}

    for _ in range(30):
        roll, label_id = rng.random(), rng.choice(list(rules))
        if roll < 0.25 or not paths:
            agent = rng.choice(list(homes))
            node_id = acme.talk("x", agent=agent)
            paths[node_id] = [node_id, f"agent:{agent}", f"space:{homes[agent]}", "tenant:Acme"]
        elif roll < 0.7:
            where = rng.choice(rng.choice(list(paths.values())))
            attached[where] = (label_id, where != "tenant:Acme" and rng.random() < 0.3)
            acme.change(Attach(acme.scope(where), *attached[where]))
        elif roll < 0.78 and attached:
            where = rng.choice(list(attached))
            del attached[where]
            acme.change(Attach(acme.scope(where), None))
        elif roll < 0.88:
            rules[label_id] = random_rule(rng)
            edited = parse_rules([{"class": "conversation", **rules[label_id]}])
            acme.change(Save(label_id, str(label_id), "", edited))
        elif active := list(Node.objects.filter(state="active").order_by("created_at")):
            rng.choice([archive, trash])(rng.choice(active).id, actor=acme.owner)

        for node in Node.objects.all():
            upwards = [
                (rules[attached[p][0]], attached[p][1]) for p in paths[node.id] if p in attached
            ]
            shown = effective_policy(acme.scope(node.id), actor=acme.steward)
            assert shown.policies[RuleClass.CONVERSATION][:3] == oracle(upwards)
            keep, days, action = oracle(upwards, skip=() if node.state == "active" else ["archive"])
            due = days and node.last_activity + timedelta(days)
            if node.state == "trashed":
                window = max(
                    node.trashed_at + timedelta(30), node.last_activity + timedelta(keep or 0)
                )
                due, action = min(window, due) if due and action == "erase" else window, "erase"
            assert (node.retain_days, node.due_at, node.on_expiry) == (keep, due, action)


def test_a_class_that_no_label_in_force_names_gets_its_default():
    cut = Step(None, None, {RuleClass.CONVERSATION: Rule(delete_after=5)}, breaks=True)
    above = Step(None, None, {RuleClass.TRASH: Rule(delete_after=2)})
    assert resolve([above, cut], RuleClass.TRASH)[:3] == (None, 30, OnExpiry.ERASE)
