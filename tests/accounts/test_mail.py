import datetime
import ssl
from ipaddress import ip_address

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.exceptions import ImproperlyConfigured

from governance.models import Notice
from governance.notice_mail import mail_notices
from governance.notices import acknowledge
from lifecycle import mail
from lifecycle.access.actor import Role
from lifecycle.access.logins import add_user
from tests.accounts.steps import place_of, sign_in
from tests.console.visitor import url, visit, words
from tests.support.factories import marker
from vak_project import environment


@pytest.fixture
def secret(acme, email):
    """What is said in a conversation whose erasure waits for approval, with a notice."""
    acme.user("auditor")
    chat = acme.talk(text := marker(), person=acme.email("member"), metadata={"title": text})
    acme.ask_to_erase(chat, acme.actor("member"))
    acme.settle()
    return text


def test_a_notice_is_mailed_once_to_each_whose_role_gets_it(
    acme, rival, secret, mailbox, heartbeat
):
    heartbeat()
    heartbeat()
    assert mailbox.recipients == [acme.email("owner"), acme.email("steward")]
    sent = mailbox.mails[0]
    assert sent["Subject"] == "Vak: An erasure request waits for approval"
    assert [one for one in (secret, "member@", "Acme") if one in sent.as_string()] == []
    assert visit(acme, "owner").get(mailbox.link)["Location"] == url("notices")


def test_a_user_turns_them_off(acme, email, secret, mailbox):
    sign_in(email).post(url("account_mail"), {"mail": "off"})
    mail_notices()
    assert mailbox.recipients == [acme.email("owner")]


def test_one_that_was_read_is_not_mailed(acme, secret, mailbox):
    acknowledge(Notice.objects.get().id, actor=acme.owner)
    mail_notices()
    assert mailbox.mails == []


def test_failures_are_retried_and_hold_up_nothing(acme, email, secret, mailbox, heartbeat, wait):
    mailbox.stop()
    request = acme.approved(acme.talk("hello"))
    heartbeat()
    request.refresh_from_db()
    assert request.status == "completed"

    mailbox.start()
    mailbox.refused = {acme.email("owner")}
    wait(minutes=2)
    mail_notices()
    mailbox.refused = set()
    mail_notices()
    assert mailbox.recipients == [email]
    wait(minutes=3)
    mail_notices()
    assert mailbox.recipients == [acme.email("owner"), email]


def test_a_link_to_another_tenants_notice_offers_to_switch(acme, rival, email):
    add_user(email, Role.OPERATOR, actor=rival.owner)
    client = sign_in(email)
    assert "Switch to Rival?" in words(client.get(url("account_notices", rival.id)))
    assert "Switch to Rival" in words(client.get(url("holds")))
    assert place_of(client) == "Acme steward"
    moved = client.post(url("account_switch"), {"tenant": rival.id, "next": url("notices")})
    assert (moved["Location"], place_of(client)) == (url("notices"), "Rival operator")


def certificate_for_loopback(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mail"), datetime.timedelta(1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(
        draft.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(path)
    return context


def test_smtp_needs_tls_with_a_trusted_certificate_and_logs_in(
    mailbox, settings, tmp_path, monkeypatch
):
    def send():
        mail.send("ana@acme.example", "Hello", "Hello", "/")

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"vak", b"p@ss"))

    settings.SMTP_URL = f"smtp://vak:p%40ss@127.0.0.1:{mailbox.port}"
    with pytest.raises(mail.NotSent, match="SMTPNotSupportedError"):
        send()
    mailbox.stop()
    tls = certificate_for_loopback(tmp_path / "mail.pem")
    mailbox.start(tls_context=tls, auth_required=True, authenticator=check)
    with pytest.raises(mail.NotSent, match="SSLCertVerificationError"):
        send()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    send()
    assert mailbox.recipients == ["ana@acme.example"]


@pytest.mark.parametrize(
    ("given", "blamed"),
    [
        ({"SMTP_URL": "mail.example"}, "VAK_SMTP_URL must"),
        ({"SMTP_URL": "smtp://mail.example"}, "needs VAK_URL"),
        ({"SMTP_URL": "smtp://m.example", "URL": "https://v.example"}, "needs VAK_MAIL_FROM"),
        ({"SMTP_URL": "smtp://m", "URL": "https://v", "MAIL_FROM": "Vak"}, "VAK_MAIL_FROM must"),
        ({"OIDC_ISSUER": "http://id.example"}, "must use https"),
        ({"OIDC_ISSUER": "https://id.example"}, "needs VAK_OIDC_CLIENT_ID"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, given, blamed):
    for name, value in given.items():
        monkeypatch.setenv(f"VAK_{name}", value)
    with pytest.raises(ImproperlyConfigured, match=blamed):
        (environment.mail if "SMTP_URL" in given else environment.provider)()
