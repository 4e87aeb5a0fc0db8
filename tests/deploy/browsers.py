"""Signing in through a proxy, with the example settings."""

import re
from contextlib import closing
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from tests.deploy.scrapes import DEPLOY

EXAMPLE = dict(re.findall(r"(?m)^(\w+)=(.*)", (DEPLOY / "vak.env.example").read_text()))
PASSWORD = "a long walk by the canal"


class Browser:
    """Keeps cookies. `connect` gives a connection, and `headers` go with every request."""

    def __init__(self, connect, **headers):
        self.connect, self.headers, self.cookies = connect, headers, SimpleCookie()

    def ask(self, path, form=None, **headers):
        sent = self.headers | {
            "Cookie": "; ".join(f"{name}={one.value}" for name, one in self.cookies.items()),
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(self.connect()) as connection:
            body = form and urlencode(form)
            connection.request("POST" if form else "GET", path, body, sent | headers)
            answer = connection.getresponse()
            answer.text = answer.read().decode()
        for cookie in answer.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return answer

    def submit(self, path, origin, **form):
        csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.ask(path).text)[1]
        return self.ask(path, {"csrfmiddlewaretoken": csrf} | form, Origin=origin)


def check_signing_in(browser, public, setup_url):
    owner = {"organization": "Acme", "email": "ana@acme.example", "password": PASSWORD}
    assert browser.submit(urlsplit(setup_url).path, public, **owner).status == 302
    browser.cookies.clear()
    login = {"login": owner["email"], "password": PASSWORD}
    for origin in (public.replace("https", "http"), "https://other.example"):
        assert browser.submit("/admin/login/", origin, **login).status == 403
    assert browser.ask("/admin/login/", login, Origin=public).status == 403, "It has no CSRF token."
    assert browser.ask("/admin/").status == 302
    assert browser.submit("/admin/login/", public, **login).status == 302
    home = browser.ask("/admin/")
    assert home.status == 200
    assert "max-age=31536000" in home.headers["Strict-Transport-Security"]
    assert [browser.cookies[name]["secure"] for name in ("vak_session", "vak_csrf")] == [True] * 2
