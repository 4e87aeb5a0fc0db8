import pytest

from erasure.backups.creating import create_backup
from erasure.backups.destinations import provide_destination
from erasure.backups.restoring import preview_restore, restore_backup
from lifecycle.access.install import SHELL
from lifecycle.keystore.models import DestinationKind


@pytest.fixture
def place(tmp_path):
    return tmp_path / "backups"


@pytest.fixture(params=["folder", "s3"])
def url(request, place, settings):
    """A destination of each kind. S3 is only that here, and not where objects are kept."""
    if request.param == "folder":
        return str(place)
    s3 = request.getfixturevalue("s3")
    settings.S3_URL = ""
    return s3.url()


def back_up(url):
    return create_backup(
        provide_destination(DestinationKind.BACKUP, str(url), actor=SHELL), actor=SHELL
    )


def restore(backup, **options):
    digest = preview_restore(backup.id, actor=SHELL).confirm_digest
    return restore_backup(backup.id, digest, **{"back_up_first": False, **options}, actor=SHELL)
