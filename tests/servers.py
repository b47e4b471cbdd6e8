"""Real, throwaway servers on loopback, for tests that need them."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

START_SECONDS = 90


def program(name, *, also_in=()):
    """The path of a program. Skips the test, and says why, when it is not installed."""
    path = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *map(str, also_in)]))
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def closed_address():
    """A `host:port` of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


class Server:
    """A process that can be stopped or killed, and started again on the same port and data."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = free_port()
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def process_options(self):
        return {}

    @property
    def log(self):
        return self.folder / "server.log"

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                **self.process_options(),
            )
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                pytest.fail(f"{self.command()[0]} did not start:\n{self.log.read_text(errors='replace')}")
            time.sleep(0.05)

    def stop(self):
        if self.process is None or self.process.poll() is not None:
            return
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(40)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGINT  # PostgreSQL's fast shutdown, which does not wait for clients.

    def __init__(self, folder):
        super().__init__(folder)
        # Debian keeps the server's programs off PATH.
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.programs = Path(program("initdb", also_in=debian)).resolve().parent
        self.url = f"postgres://studio@127.0.0.1:{self.port}/postgres"
        if owner := self.process_options().get("user"):
            shutil.chown(self.folder, owner)
        subprocess.run(
            [self.programs / "initdb", "-D", "data", "-U", "studio", "-A", "trust", "-E", "UTF8", "--no-sync"],
            cwd=self.folder,
            env=os.environ | {"LC_ALL": "C"},
            check=True,
            capture_output=True,
            **self.process_options(),
        )

    def process_options(self):
        # PostgreSQL refuses to run as root.
        return {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}

    def command(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "fsync=off"]
        return [self.programs / "postgres", "-D", "data", *options]

    def is_ready(self):
        import psycopg

        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, name):
        """The address of an empty database."""
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f'CREATE DATABASE "{name}"')
        return f"{self.url.rpartition('/')[0]}/{name}"


class Redis(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.program = program("redis-server")
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def is_ready(self):
        import redis

        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class Program(Server):
    """One of our own commands. It is ready once it has printed `ready`."""

    def __init__(self, folder, arguments, *, environment, ready=""):
        super().__init__(folder)
        self.arguments, self.environment, self.ready = arguments, environment, ready

    def command(self):
        return self.arguments

    def process_options(self):
        return {"env": self.environment}

    def is_ready(self):
        return self.ready in self.log.read_text(errors="replace")


def plain_environment(**variables):
    """For a child process: without the tests' Django settings, and without any studio of the developer's."""
    ours = ("VNET_STUDIO_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "CELERY_", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | variables


@contextmanager
def running(kind, *arguments, **options):
    # Not under pytest's own temporary folder, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory(prefix="vnet-studio-test-") as folder:
        server = kind(folder, *arguments, **options)
        server.start()
        try:
            yield server
        finally:
            server.stop()
