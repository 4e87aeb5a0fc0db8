"""Settings for the two databases, from the environment."""

import os
import socket
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from vak_project.home import Home

_POSTGRES = "django.db.backends.postgresql"
_SQLITE = "django.db.backends.sqlite3"
_SQLITE_OPTIONS = {
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA synchronous=FULL",
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
}

# Without these, a server that has gone silent holds a request for a quarter of an hour or more.
_TCP_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}

Database = dict[str, Any]


def main_database(home: Home) -> Database:
    url = os.environ.get("VAK_DATABASE_URL")
    embedded: Database = {
        "ENGINE": _POSTGRES,
        "NAME": "postgres",
        "USER": "vak",
        "HOST": str(home.sockets),
        "PORT": 5432,
    }
    database = _parse("VAK_DATABASE_URL", url) if url else embedded
    if database["ENGINE"] != _POSTGRES:
        raise ImproperlyConfigured("VAK_DATABASE_URL must start with postgresql://.")
    # Django turns preparing off. Only lifecycle.sql prepares: the ORM's cursors never do.
    options = {"prepare_threshold": 5, **database.get("OPTIONS", {})}
    return database | {"CONN_MAX_AGE": None, "OPTIONS": options}


def key_store(home: Home) -> Database:
    url = os.environ.get("VAK_KEYSTORE_URL")
    if not url and os.environ.get("VAK_DATABASE_URL"):
        raise ImproperlyConfigured(
            "With VAK_DATABASE_URL, set VAK_KEYSTORE_URL too, to a place that lasts, such as "
            "sqlite:////srv/vak/keys/keys.sqlite3. Losing the key store loses everything."
        )
    default: Database = {"ENGINE": _SQLITE, "NAME": str(home.keys / "keys.sqlite3")}
    database: Database = (_parse("VAK_KEYSTORE_URL", url) if url else default) | {
        "CONN_MAX_AGE": None
    }
    if database["ENGINE"] == _SQLITE and Path(database["NAME"]).is_absolute():
        return database | {"OPTIONS": _SQLITE_OPTIONS}
    if database["ENGINE"] != _POSTGRES:
        raise ImproperlyConfigured(
            "VAK_KEYSTORE_URL must be postgresql://..., or sqlite:/// and an absolute path."
        )
    return postgres_key_store(url or "", home)


def postgres_key_store(url: str, home: Home) -> Database:
    database = _parse("The key store's URL", url) | {"CONN_MAX_AGE": None}
    if database["ENGINE"] != _POSTGRES:
        raise ImproperlyConfigured("The key store's URL must start with postgresql://.")
    if _address(database) == _address(main_database(home)):
        raise ImproperlyConfigured("The key store must be a database of its own.")
    return database


def key_store_retention_days(keys: Database) -> int | None:
    """Receipts promise this date, so only the operator can give it."""
    if keys["ENGINE"] == _SQLITE:
        return None
    days = os.environ.get("VAK_KEYSTORE_RETENTION_DAYS", "")
    if not days.isdecimal():
        raise ImproperlyConfigured(
            "With a PostgreSQL key store, set VAK_KEYSTORE_RETENTION_DAYS to the days for which "
            "its log, old pages and backups can keep a destroyed key."
        )
    return int(days)


def root_key_file(home: Home, keys: Database) -> Path:
    """Beside an SQLite key store, so that the two are kept, and lost, together."""
    if named := os.environ.get("VAK_ROOT_KEY_FILE"):
        return Path(named)
    return (Path(keys["NAME"]).parent if keys["ENGINE"] == _SQLITE else home.keys) / "root.key"


def database_address(home: Home) -> str:
    """What the key store pins. A home that holds both stores can move freely."""
    is_split = os.environ.get("VAK_DATABASE_URL") or os.environ.get("VAK_KEYSTORE_URL")
    return split_address(home) if is_split else "embedded"


def split_address(home: Home) -> str:
    """The database's address, when the key store is outside the home."""
    if os.environ.get("VAK_DATABASE_URL"):
        return _address(main_database(home))
    return f"embedded at {socket.gethostname()}:{home.path}"


def _address(database: Database) -> str:
    host = database.get("OPTIONS", {}).get("host") or database.get("HOST")
    return f"{host}:{database.get('PORT') or 5432}/{database['NAME']}"


def _parse(setting: str, url: str) -> Database:
    try:
        database: Database = dict(dj_database_url.parse(url))
    except ValueError:
        raise ImproperlyConfigured(f"{setting} is not a database URL.") from None
    return database | {"OPTIONS": _TCP_OPTIONS | database.get("OPTIONS", {})}
