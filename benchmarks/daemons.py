"""Real Redis, ClickHouse and S3 servers on loopback, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import boto3
import clickhouse_driver
import redis
from botocore.config import Config

_INSTALLED = Path(__file__).resolve().parents[1] / ".servers" / "bin"
_CLICKHOUSE = """<yandex>
    <listen_host>127.0.0.1</listen_host> <tcp_port>{port}</tcp_port> <path>{folder}/data/</path>
    <mark_cache_size>67108864</mark_cache_size> <users_config>users.xml</users_config>
    <default_profile>default</default_profile>
    <logger><level>warning</level><console>1</console></logger>
</yandex>"""
_CLICKHOUSE_USERS = """<yandex>
    <profiles><default/></profiles> <quotas><default/></quotas>
    <users><default>
        <password/> <networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile> <quota>default</quota>
    </default></users>
</yandex>"""


def free_ports(number: int) -> list[int]:
    """Below the range that outgoing connections take from, so one stays free over a restart."""
    ports: set[int] = set()
    while len(ports) < number:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.add(port)
    return list(ports)


class NotInstalled(Exception):
    pass


class Daemon(ABC):
    program: str

    def __init__(self, folder: Path) -> None:
        places = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(_INSTALLED)])
        if (binary := shutil.which(self.program, path=places)) is None:
            raise NotInstalled(f"{self.program} is not installed. `.ci/servers` installs it.")
        self.binary, self.folder = binary, folder
        self.process: subprocess.Popen[bytes] | None = None
        self.port, *self.more_ports = free_ports(8)
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def environment(self) -> dict[str, str]:
        """What a client needs besides the URL."""
        return {}

    @abstractmethod
    def arguments(self) -> list[str]: ...

    @abstractmethod
    def ping(self) -> None: ...

    @abstractmethod
    def url(self) -> str: ...

    def start(self) -> Self:
        if self.process:
            return self
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self.binary, *self.arguments()],
                cwd=self.folder,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )
        give_up = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < give_up:
            with suppress(Exception):
                self.ping()
                return self
            time.sleep(0.05)
        self.stop()
        raise RuntimeError((self.folder / "log").read_text()[-2000:])

    def stop(self) -> None:
        """As in a crash."""
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class Redis(Daemon):
    program = "redis-server"

    def arguments(self) -> list[str]:
        return ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def ping(self) -> None:
        with self.client() as client:
            client.ping()

    def client(self, database: int = 0) -> Any:
        return redis.Redis.from_url(self.url(database))

    def url(self, database: int = 0) -> str:
        return f"redis://127.0.0.1:{self.port}/{database}"


class ClickHouse(Daemon):
    program = "clickhouse-server"
    database = "vak"

    def arguments(self) -> list[str]:
        config = self.folder / "config.xml"
        config.write_text(_CLICKHOUSE.format(port=self.port, folder=self.folder))
        (self.folder / "users.xml").write_text(_CLICKHOUSE_USERS)
        return [f"--config-file={config}"]

    def ping(self) -> None:
        socket.create_connection(("127.0.0.1", self.port)).close()  # The driver logs a refusal.
        self.query("SELECT 1", database="system")

    def column(self, statement: str) -> list[Any]:
        return [row[0] for row in self.query(statement)]

    def query(self, statement: str, database: str | None = None) -> Any:
        with clickhouse_driver.Client.from_url(self.url(database)) as client:
            return client.execute(statement)

    def url(self, database: str | None = None) -> str:
        return f"clickhouse://127.0.0.1:{self.port}/{database or self.database}"


class S3(Daemon):
    """SeaweedFS."""

    program = "weed"
    bucket, prefix = "versioned", "vak/"

    def arguments(self) -> list[str]:
        # With its last election's state, it takes 20 s more to start.
        shutil.rmtree(self.folder / f"m{self.more_ports[1]}", ignore_errors=True)
        ports = iter([self.port, *self.more_ports])
        return [
            *("server", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-filer", "-s3", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=2000", "-volume.preStopSeconds=0"),
            *(
                f"-{part}.{kind}={next(ports)}"
                for part in ("s3", "master", "volume", "filer")
                for kind in ("port", "port.grpc")
            ),
        ]

    @property
    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def client(self) -> Any:
        return boto3.client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id="test",
            aws_secret_access_key="test",
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}, read_timeout=20),
        )

    def url(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    def names(self, start: str = "") -> list[str]:
        """Of every version, delete marker and unfinished upload of an object."""
        client, prefix = self.client(), f"{self.prefix}objects/{start}"
        pages = client.get_paginator("list_object_versions").paginate(
            Bucket=self.bucket, Prefix=prefix
        )
        found = [
            one
            for page in pages
            for one in page.get("Versions", []) + page.get("DeleteMarkers", [])
        ]
        found += client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return sorted(one["Key"] for one in found if one["Key"].startswith(prefix))

    def ping(self) -> None:
        """It makes a bucket's volumes only when it has been up for 15 s, so this waits for that."""
        client = self.client()
        known = {one["Name"] for one in client.list_buckets()["Buckets"]}
        for name in {"plain", "versioned", "locking"} - known:
            client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=name == "locking")
            if name == "versioned":
                enabled = {"Status": "Enabled"}
                client.put_bucket_versioning(Bucket=name, VersioningConfiguration=enabled)
        for name in ("versioned", "plain"):
            client.put_object(Bucket=name, Key="ping", Body=b"x" * 5000)
