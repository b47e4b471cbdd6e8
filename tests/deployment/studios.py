"""Whole studios as plain processes on loopback. A team's are the very commands of compose.yaml."""

import json
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import psycopg
import yaml

from tests.deployment.scripts import Caller, command
from tests.servers import Postgres, Program, Redis, free_port, plain_environment, running

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
WORKERS = ("quick-worker", "long-worker")


class Service(Program):
    """One of compose's. It can be killed, and started again with its log kept."""

    def __init__(self, folder, name, port, environment):
        folder.mkdir()
        self.name, self.heartbeat, self.local = name, folder / "heartbeat", {"0.0.0.0": "127.0.0.1", "8000": str(port)}
        program, *words = SERVICES[name]["command"]
        arguments = [BIN / program, *(self.local.get(word, word) for word in words)]
        environment = environment | {"VNET_STUDIO_HEARTBEAT_FILE": str(self.heartbeat)}
        super().__init__(folder, arguments, environment=environment)
        self.said_before = 0

    def start(self):
        self.heartbeat.unlink(missing_ok=True)
        self.said_before = len(self.said)
        super().start()

    def is_ready(self):
        return "Ctrl-C" in self.said[self.said_before :] if self.name == "web" else self.heartbeat.exists()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def said(self):
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    @property
    def records(self):
        return [json.loads(line) for line in self.said.split("\n")[:-1] if line.startswith("{")]

    @property
    def children(self):
        return psutil.Process(self.process.pid).children()

    @property
    def health_check(self):
        kind, *words = SERVICES[self.name]["healthcheck"]["test"]
        if kind == "CMD-SHELL":
            return ["sh", "-c", words[0].replace("$$", "$")]
        return [BIN / words[0], *(word.replace("8000", self.local["8000"]) for word in words[1:])]


class Studio:
    def __init__(self, folder, **variables):
        self.folder, self.port, self.services = Path(folder), free_port(), []
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = plain_environment(VNET_STUDIO_DATA=str(self.folder / "data"), **variables)

    def add(self, name, **variables):
        """A service that has not been started."""
        service = Service(self.folder / f"{name}-{len(self.services)}", name, self.port, self.environment | variables)
        self.services.append(service)
        return service

    def start(self, name, **variables):
        service = self.add(name, **variables)
        service.start()
        return service

    def command(self, *arguments):
        return command(BIN / "vnet-studio", *arguments, environment=self.environment)

    def project(self, name, people):
        """A new project's admins, signed in. Their routes start under the project's."""
        script = (sys.executable, "-m", "tests.deployment.people", name, str(people))
        made = json.loads(command(*script, environment=self.environment, cwd=ROOT))
        return [Caller(self.url, project=made["project"]).resume(session) for session in made["sessions"]]

    def sql(self, statement, *values):
        with psycopg.connect(self.environment["DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else []

    def stop(self, *services):
        for service in services:
            service.stop()


@contextmanager
def embedded(**variables):
    """Nothing runs in it until `start("web")`."""
    with tempfile.TemporaryDirectory(prefix="vnet-studio-test-") as folder:
        studio = Studio(folder, **variables)
        try:
            yield studio
        finally:
            studio.stop(*studio.services)


@contextmanager
def team(postgres_kind=Postgres, **variables):
    """With a PostgreSQL and a Redis of its own, migrated. None of the other services has been started."""
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(running(postgres_kind)), stack.enter_context(running(Redis))
        servers = {"DATABASE_URL": postgres.new_database("studio"), "REDIS_URL": redis.url}
        studio = stack.enter_context(embedded(**servers, **variables))
        studio.postgres, studio.redis = postgres, redis
        studio.command(*SERVICES["migrate"]["command"][1:])
        yield studio
