"""The part of a bundle that a person reads: plain pages, with no script and no outside request."""

from html import escape
from itertools import chain

from governance.exports.archive import Archive, Spool

_PAGE_BYTES = 2 * 1024 * 1024
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: auto; padding: 1rem; }}
h2 {{ margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #8886; font-size: 1.2rem; }}
h2, p, td {{ overflow-wrap: anywhere; }}
.said {{ margin: .1rem 0 1rem; white-space: pre-wrap; }}
.data {{ font: 13px/1.4 ui-monospace, monospace; }}
.about {{ margin: 0; opacity: .75; font-size: .875rem; }}
h2 + .about {{ margin-bottom: 1rem; }}
table {{ border-collapse: collapse; font-size: .875rem; }}
td, th {{ padding: .2rem .8rem .2rem 0; text-align: left; vertical-align: top; }}
</style>
<h1>{title}</h1>
"""


def element(tag: str, text: object, css_class: str = "") -> str:
    """The only way that text gets into a page."""
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{escape(str(text), quote=False)}</{tag}>\n"


class Pages:
    """Collects markup, to be cut into pages that a browser can open quickly."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._ends: list[int] = []

    @property
    def name_of_page(self) -> str:
        return _name(len(self._ends))

    def write(self, markup: str) -> None:
        self._spool.write(markup.encode())

    def turn(self) -> None:
        self._ends.append(self._spool.size)

    def turn_if_full(self) -> None:
        if self._spool.size - sum(self._ends[-1:]) > _PAGE_BYTES:
            self.turn()

    def add_to(self, archive: Archive, title: str, introduction: str) -> None:
        """`introduction` is markup."""
        self.turn()
        head, start = _HEAD.format(title=escape(title)), 0
        for number, end in enumerate(self._ends):
            links = self._links(number).encode()
            top = (head + ("" if number else introduction)).encode() + links
            archive.add(_name(number), chain([top], self._spool.take(end - start), [links]))
            start = end

    def _links(self, number: int) -> str:
        total = len(self._ends)
        before = f' <a href="{_name(number - 1)}">Previous</a>' * (number > 0)
        after = f' <a href="{_name(number + 1)}">Next</a>' * (number + 1 < total)
        return f"<p>Page {number + 1} of {total}.{before}{after}</p>\n" * (total > 1)


def _name(number: int) -> str:
    return f"page-{number + 1}.html" if number else "index.html"
