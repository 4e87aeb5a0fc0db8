"""Promotion through the real command, into a real folder."""

from hashlib import sha256

import pytest


def digest(text):
    return sha256(text.encode()).hexdigest()


def contents(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture
def folder(install, tmp_path):
    install.init()
    (tmp_path / "site").mkdir()
    return tmp_path / "site"


def test_a_refused_promotion_writes_nothing(install, folder, tmp_path):
    vak, refusal = install.vak, install.refusal
    plan = vak("library add - --path plan.md", stdin="ours")["id"]
    promote = f"library promote {plan}"
    assert refusal(promote) == "not_approved"
    vak(f"library approve {plan}")
    assert refusal(promote) == "not_bound"
    vak("spaces bind default site")
    assert refusal(promote) == "not_bound"
    vak("spaces trust default")

    outside = tmp_path / "outside"
    outside.mkdir()
    (folder / "out").symlink_to(outside)
    (folder / "plan.md").write_text("theirs")
    assert refusal(promote) == "target_changed"
    for path in ("../outside/plan.md", outside / "plan.md", "out/plan.md"):
        assert refusal(f"{promote} --path {path}") == "path_outside"
    assert refusal(f"{promote} --path plan.md/below") == "bad_path"
    assert (contents(folder), contents(outside)) == ({"plan.md": "theirs"}, {})


def test_a_promoted_copy_outlives_the_erasure_and_is_on_the_receipt(install, folder):
    vak, target = install.vak, folder / "docs" / "plan.md"
    chat = install.conversation("hello")
    vak("spaces bind default site")
    vak("spaces trust default")
    plan = vak(f"library add - --path docs/plan.md --from {chat}", stdin="first")["id"]
    vak(f"library approve {plan}")
    promote = f"library promote {plan}"
    assert (vak(promote)["sha256"], target.read_text()) == (digest("first"), "first")

    vak(f"library new-version {plan} -", stdin="second")
    vak(f"library approve {plan}")
    target.write_text("edited")
    assert install.refusal(promote) == "target_changed"
    with target.open() as reader:
        done = vak(f"{promote} --replace {digest('edited')}")
        assert reader.read() == "edited", "It was written in place, not swapped in whole."
    assert (done["sha256"], done["replaced_sha256"]) == (digest("second"), digest("edited"))
    assert vak(f"library show {plan}")["history"][-1]["detail"] == done

    request = install.erase(chat)
    assert install.refusal(f"library get {plan} --to copy") == "erased"
    assert contents(folder) == {"docs/plan.md": "second"}
    copies = vak(f"data receipt {request['id']}")["receipt"]["outside_reach"]["processors"]
    assert [(one["kind"], one["artifact"], one["version"]) for one in copies] == [
        ("space_folder", plan, 1),
        ("space_folder", plan, 2),
    ]
