import subprocess

import pytest
from django.core.wsgi import get_wsgi_application

from governance.models import Notice
from lifecycle.artifacts.reading import get_artifact
from lifecycle.channels.endpoints import add_endpoint
from lifecycle.ids import parse_id
from lifecycle.runs.requests import run_now
from lifecycle.runs.schedules import create_schedule, edit_schedule
from lifecycle.tracked.models import Workdir
from tests.support.servers import serving
from vak_project.example_runtime import Runtime


@pytest.fixture
def runtime(acme, monkeypatch, settings, tmp_path):
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    with serving(get_wsgi_application()) as address:
        monkeypatch.setenv("VAK_URL", address)
        monkeypatch.setenv("VAK_TOKEN", acme.api().token)
        yield Runtime(tmp_path / "work")


@pytest.fixture
def git(runtime, tmp_path):
    def git(*words):
        who = ["-c", "user.name=A", "-c", "user.email=a@a.example"]
        return subprocess.check_output(["git", *who, *words], cwd=runtime.repository, text=True)

    runtime.repository = tmp_path / "repository"
    runtime.repository.mkdir()
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "First")
    return git


def count(acme, runtime):
    run_now(
        create_schedule("agent", "0 0 1 1 *", task="count", actor=acme.owner).id, actor=acme.owner
    )
    assert runtime.work_once()
    return acme.api().get("/v1/environments").json()["data"][0]


def test_it_does_a_run_over_http(acme, plan, wait, runtime):
    schedule = plan()
    wait(minutes=31)
    assert [runtime.work_once(), runtime.work_once()] == [True, False]
    edit_schedule(schedule.id, task="other", actor=acme.owner)
    run_now(schedule.id, actor=acme.owner)
    assert runtime.work_once()

    failed, done = acme.api("owner").get("/v1/runs").json()["data"]
    assert (failed["reason"], done["status"]) == ("unknown_task", "completed")
    assert acme.texts(parse_id(done["conversation"])) == [f"Hello from the run {done['id']}."]


def test_it_scrubs_and_removes_its_worktree_and_branch_when_told(acme, runtime, git, later):
    environment, api = count(acme, runtime), acme.api()
    (execution,) = api.get("/v1/executions").json()["data"]
    assert api.get(f"/v1/executions/{execution['id']}/stdout").getvalue() == b"0\n"
    assert {one.name for one in runtime.folder.iterdir()} == {execution["id"], environment["id"]}

    later(minutes=1)
    assert runtime.work_once()
    assert [one.name for one in runtime.folder.iterdir()] == [environment["id"]]
    assert environment["id"] in git("branch")
    assert api.get(f"/v1/executions/{execution['id']}").json()["state"] == "scrubbed"

    later(days=7)
    work = get_artifact(parse_id(environment["candidate"]), actor=acme.owner)
    assert (work.latest.status, work.history()[-1].event) == ("rejected", "expired")
    assert Notice.objects.get(kind="candidate_expired").subject_id == work.node.id
    assert runtime.work_once()
    assert not any(runtime.folder.iterdir())
    assert environment["id"] not in git("branch") + git("worktree", "list")
    assert api.get(f"/v1/environments/{environment['id']}").json()["state"] == "removed"

    later(days=7)
    assert api.get(f"/v1/environments/{environment['id']}").status_code == 410
    assert api.get(f"/v1/executions/{execution['id']}/files/count.txt").status_code == 200


def test_it_removes_what_it_has_of_an_erased_conversation(acme, runtime):
    acme.erase(parse_id(count(acme, runtime)["conversation"]))
    assert len([*runtime.folder.iterdir()]) == 2
    assert runtime.work_once()
    assert ([*runtime.folder.iterdir()], Workdir.objects.count()) == ([], 0)


def test_it_delivers_and_reports_a_failure(acme, runtime, wait, capsys):
    add_endpoint("agent", "telegram", actor=acme.owner)
    made = runtime.post(
        "deliveries", conversation=acme.talk("x").hex, endpoint="telegram", to="7", message="Hi"
    )
    working, runtime.deliver = runtime.deliver, lambda delivery: open("/")  # noqa: PTH123, SIM115
    assert [runtime.work_once(), runtime.work_once()] == [True, False]
    wait(seconds=31)
    runtime.deliver = working
    assert runtime.work_once()
    assert capsys.readouterr().out == "To 7 on telegram: Hi\n"
    assert acme.api().get(f"/v1/deliveries/{made['id']}").json()["attempt"] == 2
