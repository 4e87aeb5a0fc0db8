"""The peer: the OpenAI Agents SDK's EncryptedSession over SQLAlchemySession, in this process."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from agents.extensions.memory.encrypt_session import EncryptedSession
from agents.extensions.memory.sqlalchemy_session import SQLAlchemySession
from cryptography.fernet import Fernet
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.vak import Vak

DATABASE = "peer"
_A_YEAR = 365 * 24 * 3600

Result = TypeVar("Result")


class Peer:
    """It gets a database of its own on Vak's PostgreSQL, with the same settings."""

    def __init__(self, vak: Vak) -> None:
        with vak.connect() as connection:
            connection.execute(f"CREATE DATABASE {DATABASE}")
        self._loop = asyncio.new_event_loop()
        self._key = Fernet.generate_key().decode()
        self._engine = create_async_engine(
            f"postgresql+asyncpg://vak@/{DATABASE}?host={vak.home.sockets}"
        )
        self.wait(SQLAlchemySession("none", engine=self._engine, create_tables=True).get_items())

    def session(self, name: str) -> EncryptedSession:
        return EncryptedSession(name, self.plaintext_session(name), self._key, ttl=_A_YEAR)

    def plaintext_session(self, name: str) -> SQLAlchemySession:
        return SQLAlchemySession(name, engine=self._engine)

    def wait(self, work: Coroutine[Any, Any, Result]) -> Result:
        return self._loop.run_until_complete(work)

    def close(self) -> None:
        self.wait(self._engine.dispose())
