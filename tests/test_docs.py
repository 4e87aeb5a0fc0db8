"""The manual's links lead somewhere, and its commands and options exist."""

import re
import shlex

import click

from tests.support.install import ROOT
from vak_project.cli.main import main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_each_link_has_its_page_and_heading_and_each_page_a_link():
    broken, reached = [], set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            reached.add(target := (page.parent / path).resolve() if path else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
    assert set(PAGES[1:]) - reached == set()


def unknown_in(line):
    command, context, words = main, click.Context(main), shlex.split(line, comments=True)[1:]
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if (command := command.get_command(context, name := words.pop(0))) is None:
            return [name]
    known = {name for one in command.get_params(context) for name in one.opts + one.secondary_opts}
    return [one for one in re.findall(r"(?<![\w-])--[\w-]+", " ".join(words)) if one not in known]


def test_each_command_and_option_exists():
    pattern = r"^ {4}(vak [^|>&;\n]+)|`(vak [^`|]+)`"
    found = [re.findall(pattern, page.read_text(), re.MULTILINE) for page in PAGES]
    lines = {"".join(one) for some in found for one in some}
    assert len(lines) > 100
    assert {line: unknown for line in lines if (unknown := unknown_in(line))} == {}
