"""The key store's tables.

A row that holds a key is never deleted and never changes size: destroying a key overwrites it
with zeros in place. SQLite moves rows between pages when they shrink or go, and can leave a
moved row's old bytes behind, where a later overwrite would miss them.
"""

from django.db import models

from lifecycle.fates import DataClass, Ends, Fate


class Pin(models.Model):
    """The one row that ties this key store to its database."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL)

    install_id = models.UUIDField(primary_key=True)
    database_address = models.TextField()
    ticks = models.BigIntegerField(default=0)
    # Each recovery or promotion makes a new writer, with the next epoch. The first has no id.
    epoch = models.IntegerField(default=1, db_default=1)
    writer_id = models.UUIDField(null=True)


class StorePin(models.Model):
    """Says that Redis, ClickHouse or S3 has been written to. That store has a copy of the id."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    store = models.CharField(max_length=16)
    # Without credentials.
    address = models.TextField()
    first_used_at = models.DateTimeField()
    retired_at = models.DateTimeField(null=True)


class SigningKey(models.Model):
    fate = Fate(DataClass.SECRET, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    wrapped = models.BinaryField()
    created_at = models.DateTimeField()


class FormerSigningKey(models.Model):
    """The public half of a signing key that was replaced. The private half is destroyed."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    public = models.BinaryField()
    replaced_at = models.DateTimeField()


class TenantKey(models.Model):
    """A tenant's key-encryption key, and the key of its identity and import fingerprints."""

    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    wrapped_kek = models.BinaryField()
    wrapped_fingerprint_key = models.BinaryField()


class FormerKek(models.Model):
    """The key-encryption key that a rotation, with the same id, replaces. Zeroed at its end."""

    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    tenant_id = models.UUIDField(db_index=True)
    wrapped = models.BinaryField()


class KekRotation(models.Model):
    fate = Fate(DataClass.AUDIT, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    tenant_id = models.UUIDField(db_index=True)
    # The last data key that it has been through, and how many it has wrapped anew.
    cursor = models.UUIDField()
    rewrapped = models.BigIntegerField(default=0)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)


class WebhookKey(models.Model):
    """It is under the root key, so that a tenant's webhooks can still be told of its end."""

    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    tenant_id = models.UUIDField(db_index=True)
    wrapped = models.BinaryField()


class SecretKind(models.TextChoices):
    PASSWORD = "password"
    SECOND_FACTOR = "factor"


class LoginSecret(models.Model):
    """An encrypted spare of a password's hash or a second factor, for after a restore."""

    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    login_id = models.UUIDField(db_index=True)
    kind = models.CharField(max_length=8, choices=SecretKind)
    sealed = models.BinaryField()
    is_live = models.BooleanField(default=True)


class KeyPurpose(models.TextChoices):
    NODE = "node"  # A conversation.
    MEMORY = "memory"
    DOCUMENT = "document"
    FILE = "file"
    ARTIFACT = "artifact"
    CHECKPOINT = "ckpt"
    EXECUTION = "exec"
    ENVIRONMENT = "env"
    DELIVERY = "delivery"
    INBOX_ENTRY = "inbox"
    COMMITMENT = "commit"
    SENDER = "sender"
    PERSON = "person"
    NOTE = "note"
    EXPORT = "export"


class DataKey(models.Model):
    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    tenant_id = models.UUIDField()
    purpose = models.CharField(max_length=8, choices=KeyPurpose)
    # What it protects: a node, a person, or the hold or request that a note explains.
    subject_id = models.UUIDField(db_index=True)
    space_id = models.UUIDField(null=True)
    agent_id = models.UUIDField(null=True)
    person_id = models.UUIDField(null=True, db_index=True)
    wrapped = models.BinaryField()


class KeySource(models.Model):
    """Says that what one live key protects was derived from what another does."""

    fate = Fate(DataClass.RECORD, Ends.WHEN_DONE)

    pk = models.CompositePrimaryKey("node_id", "key_id", "source_key_id")
    node_id = models.UUIDField()
    key_id = models.UUIDField()
    source_id = models.UUIDField(db_index=True)
    source_key_id = models.UUIDField()
    tenant_id = models.UUIDField()


class ObjectGrant(models.Model):
    """Says that an object's key is sealed under a data key. It is sealed nowhere else."""

    fate = Fate(DataClass.OBJECT, Ends.WITH_TENANT)

    pk = models.CompositePrimaryKey("node_id", "key_id", "object_id")
    node_id = models.UUIDField()
    key_id = models.UUIDField()
    object_id = models.UUIDField(db_index=True)
    size = models.BigIntegerField()
    tenant_id = models.UUIDField()


class IndexKey(models.Model):
    """One generation of the key behind a tenant's word fingerprints."""

    fate = Fate(DataClass.SECRET, Ends.AS_TOMBSTONE)

    tenant_id = models.UUIDField(db_index=True)
    wrapped = models.BinaryField()


class IndexKeyDeadline(models.Model):
    """When a generation must be gone by, since it has seen words that are now erased."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    key = models.OneToOneField(IndexKey, models.PROTECT, primary_key=True, related_name="deadline")
    replace_by = models.DateTimeField()
    destroyed_at = models.DateTimeField(null=True)


class Stone(models.TextChoices):
    """What a tombstone stands for."""

    KEY = "key"
    # One person's key in a node that lives on.
    PART = "part"
    NODE = "node"
    EXPORT = "export"
    PERSON = "person"
    NOTE = "note"
    AGENT = "agent"
    SPACE = "space"
    TENANT = "tenant"


class Tombstone(models.Model):
    """Says that a key, or a whole scope, was destroyed on purpose."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    subject_id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=16)
    tenant_id = models.UUIDField()
    request_id = models.UUIDField(db_index=True)
    cause = models.CharField(max_length=16)
    at = models.DateTimeField()


class Fingerprint(models.Model):
    """Finds a person by identity, or a conversation by import id, without storing either."""

    fate = Fate(DataClass.DERIVED, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)  # 128 bits of keyed hash.
    tenant_id = models.UUIDField()
    subject_id = models.UUIDField()


class FormerFingerprint(models.Model):
    """The erased subject that a fingerprint named, before its identity or name came back."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_TENANT)

    pk = models.CompositePrimaryKey("fingerprint", "subject_id")
    fingerprint = models.UUIDField()
    subject_id = models.UUIDField()
    tenant_id = models.UUIDField()


class Inclusion(models.Model):
    """Says that an export bundle has a copy of a node, piece or person, and goes with it."""

    fate = Fate(DataClass.DERIVED, Ends.WHEN_DONE)

    pk = models.CompositePrimaryKey("source_id", "bundle_id")
    source_id = models.UUIDField()
    bundle_id = models.UUIDField(db_index=True)
    tenant_id = models.UUIDField()


class JournalEntry(models.Model):
    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    pk = models.CompositePrimaryKey("tenant_id", "n")
    tenant_id = models.UUIDField()
    n = models.BigIntegerField()
    kind = models.CharField(max_length=48)
    version = models.SmallIntegerField()
    at = models.DateTimeField()
    trace = models.TextField()
    body = models.TextField()


class AuditHead(models.Model):
    """A recent record of a tenant's audit chain, so that cutting off the chain's end shows."""

    fate = Fate(DataClass.DERIVED, Ends.WITH_TENANT)

    tenant_id = models.UUIDField(primary_key=True)
    n = models.BigIntegerField()
    link = models.BinaryField()


class Escrow(models.Model):
    """Says that an escrow bundle was issued. Vak keeps no copy of it."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    issued_at = models.DateTimeField()
    issued_by = models.UUIDField(null=True)
    via = models.CharField(max_length=16)


class DestinationKind(models.TextChoices):
    BACKUP = "backup"
    REMOTE = "remote"


class Destination(models.Model):
    """A folder or an S3 prefix with a copy of this key store, and backups or a synced database."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=8, choices=DestinationKind)
    url = models.TextField()
    # How often the worker backs up or pushes to it, if it does.
    every_minutes = models.IntegerField(null=True)
    keep_days = models.IntegerField()
    added_at = models.DateTimeField()
    retired_at = models.DateTimeField(null=True)
    # Whether it was retired with its copy of the key store still there.
    keys_left = models.BooleanField(default=False)
    # What the key store came to when it was last copied there, and that file's tag.
    keys_state = models.CharField(max_length=64, default="")
    keys_tag = models.TextField(default="")
    keys_copied_at = models.DateTimeField(null=True)
    keys_error = models.TextField(default="")
    # Of the last backup or push.
    tried_at = models.DateTimeField(null=True)
    written_at = models.DateTimeField(null=True)
    error = models.TextField(default="")


class Backup(models.Model):
    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    destination = models.ForeignKey(Destination, models.PROTECT, related_name="backups")
    created_at = models.DateTimeField()
    # Null until its manifest is written.
    finished_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()
    removed_at = models.DateTimeField(null=True)
    # When an older one was restored, so that it may have the only copy of something held.
    displaced_at = models.DateTimeField(null=True)
    # Of its tables, and how many objects it needs and how many of those were missing.
    size = models.BigIntegerField(default=0)
    objects_needed = models.BigIntegerField(default=0)
    objects_missing = models.BigIntegerField(default=0)
    drilled_at = models.DateTimeField(null=True)
    drill_passed = models.BooleanField(null=True)


class JobKind(models.TextChoices):
    BACKUP = "backup"
    DRILL = "drill", "Restore drill"
    RESTORE = "restore"
    PUSH = "push"


class Job(models.Model):
    """Long work on the whole install. It is here because a restore replaces the database."""

    fate = Fate(DataClass.TELEMETRY, Ends.WHEN_DONE)

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=8, choices=JobKind)
    # A destination or a backup.
    subject_id = models.UUIDField()
    # Who asked, and what else its function is given.
    actor = models.TextField()
    arguments = models.JSONField(default=dict)
    status = models.CharField(max_length=16)
    # What came of it, in Vak's own words. While it runs, how far it has come.
    outcome = models.TextField(default="")
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
