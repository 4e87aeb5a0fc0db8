"""The formats that are a run of bytes."""

import random
from uuid import uuid4

import pytest

from erasure.backups.manifests import Manifest, Part, read_manifest, write_manifest
from erasure.backups.sites import Site
from erasure.models import Receipt
from erasure.receipts import verify_receipt
from governance.exports.archive import verify_bundle
from governance.exports.building import carry_out
from governance.exports.requests import download, request_export
from lifecycle import clock
from lifecycle.access.install import SHELL
from lifecycle.errors import InvalidInput
from lifecycle.keystore import escrow, signing
from lifecycle.keystore.keys import passing_key
from lifecycle.keystore.root import root_secret
from lifecycle.objects import files, streams
from tests.fuzz.conftest import damaged

CONTENT = random.Random(1).randbytes(150) + b"again " * 30
NESTED = b'{"x":' + b"[" * 30_000


@pytest.fixture
def _short_chunks(monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 100)


def through(path, read):
    """The inputs, a reader of one, and what the file gives while it is whole."""

    def read_damaged(data):
        path.write_bytes(data)
        return read()

    return damaged(path.read_bytes()), read_damaged, read()


@pytest.mark.parametrize("compress", [False, True])
def test_ciphertext(fuzz, compress):
    key = passing_key()
    sealed = key.seal(CONTENT, b"record", compress=compress)
    fuzz(damaged(sealed), lambda data: key.open(data, b"record"), CONTENT, examples=[b""], share=1)


@pytest.mark.usefixtures("_short_chunks")
def test_an_objects_file(fuzz, acme):
    node_id = acme.attach(CONTENT)
    (path,) = filter(lambda one: one.is_file(), files.folder_of(acme.id).iterdir())
    assert acme.download(node_id) == CONTENT
    fuzz(*through(path, lambda: acme.download(node_id)), examples=[b"\xff" * 5])


@pytest.mark.usefixtures("_short_chunks")
def test_a_destinations_file(fuzz, stores, tmp_path):
    site = Site(str(tmp_path))
    site.write("table", [CONTENT])
    fuzz(*through(tmp_path / "table", lambda: b"".join(site.read("table"))))


def test_a_backups_manifest(fuzz, stores, tmp_path):
    site, public = Site(str(tmp_path)), signing.public_key_pem()
    made = Manifest(1, uuid4(), uuid4(), clock.now(), {}, ["a"], Part("s", 1, "0"), [], {"n": 5})
    write_manifest(site, "b", made)
    path = tmp_path / "b" / "manifest.json"
    fuzz(*through(path, lambda: read_manifest(site, "b", public)), examples=[NESTED])


def test_an_escrow_bundle(fuzz, stores, monkeypatch):
    monkeypatch.setattr(escrow, "_COST", 14)
    bundle = escrow.issue_escrow(words := "a long passphrase", actor=SHELL)
    opening = lambda data: escrow.open_escrow(data, words)  # noqa: E731
    fuzz(damaged(bundle), opening, root_secret(), examples=[NESTED], share=0.1)
    # One changed digit would have scrypt take 512 MiB, which tracemalloc doesn't see.
    with pytest.raises(InvalidInput, match="scrypt_cost"):
        opening(bundle.replace(b'_cost": 14', b'_cost": 19'))


def test_a_receipt_and_its_public_key(fuzz, acme):
    signed = Receipt.objects.get(pk=acme.erase(acme.talk("x")).id).signed.encode()
    public = signing.public_key_pem().encode()
    stored = verify_receipt(signed, public)
    fuzz(
        damaged(signed),
        lambda data: verify_receipt(data, public),
        stored,
        examples=[NESTED],
        share=1,
    )
    fuzz(damaged(public), lambda data: verify_receipt(signed, data), stored)


def test_an_export_bundle(fuzz, acme, tmp_path):
    carry_out(export_id := request_export(acme.scope(acme.talk("x")), actor=acme.owner).pk)
    (path := tmp_path / "bundle.zip").write_bytes(b"".join(download(export_id, actor=acme.owner)))
    public = signing.public_key_pem().encode()
    fuzz(*through(path, lambda: verify_bundle(path, public)))
