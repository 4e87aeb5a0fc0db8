"""Finding the figures on a page, and the functions that a request ran."""

import cProfile
import html
import re
from typing import NamedTuple

# Times, code, form controls, and names or content, which people wrote and Vak didn't count.
_NOT_OURS = re.compile(
    r"""(?sx) <(time|code|pre|select|bdi|title|textarea)\b.*?</\1>
    | <(?!a\ )(\w+)[^>]*\ dir="auto"[^>]*>.*?</\2>
    | <a\ href="[^"]*_[0-9a-f]{32}/[^"]*"\ dir="auto">.*?</a>"""
)
# With the range of a pager.
_IDS_AND_DATES = re.compile(
    r"""(?x) \b[0-9a-f]{8}\b | S3 | SHA-256 | Ed25519
    | \b\d+\ [A-Z][a-z]{2}\ \d{4}(,\ \d\d:\d\d)? | \d{4}-\d\d-\d\d\ \d\d:\d\d
    | \b\d+\ to\ \d+(,\ and\ more|\ of\ \d+)"""
)


class Setting(NamedTuple):
    """A phrase that a page may repeat or lack, such as the period of a label's rule."""

    phrase: str


def plain(text):
    return " ".join(_IDS_AND_DATES.sub(" ", text).split())


def prose_of(page):
    main = page.text.split('<main class="vak stack page">')[1].split("</main>")[0]
    return plain(html.unescape(re.sub(r"<[^>]*>", " ", _NOT_OURS.sub(" ", main))))


def strike_out(prose, phrases):
    """Each phrase takes one occurrence of itself. Gives those not found, and each figure left."""

    def strike(phrase, most):
        nonlocal prose
        whole = rf"(?<![\d.,]){re.escape(phrase)}(?![.,]?\d)"
        prose, found = re.subn(whole, "¤", prose, count=most)
        return found

    once = [
        plain(f"{one:,}" if isinstance(one, int) else one)
        for one in phrases
        if not isinstance(one, Setting)
    ]
    missing = [one for one in sorted(once, key=len, reverse=True) if not strike(one, 1)]
    for one in phrases:
        if isinstance(one, Setting):
            strike(one.phrase, 0)
    return missing, re.findall(r".{0,30}\d[\d.,]*.{0,20}", prose)


def traced(call, *args):
    with cProfile.Profile() as profile:
        result = call(*args)
    return result, {one.code for one in profile.getstats()}


def faults_of(screens, client, api):
    """`screens` gives each address its function, or None if it has no figure."""
    faults = []
    for address, phrases_of in screens.items():
        page, ran = traced(client.get, address)

        def ask(route, *queries, body=None, ran=ran):
            answer, api_ran = traced(api.call, "POST" if body else "GET", f"/v1/{route}", body)
            assert answer.status_code == 200, route
            for query in queries:
                assert query.__code__ in ran & api_ran, (route, query.__name__)
            found = answer.json()
            return found["data"] if "has_more" in found else found

        missing, left = strike_out(prose_of(page), list(phrases_of(ask)) if phrases_of else [])
        faults += [f"{address} lacks {one!r}" for one in missing]
        faults += [f"{address} has a figure from no route: {one!r}" for one in left]
    return faults
