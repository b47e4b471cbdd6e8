"""A team's studio for the subjects that need one, and what its processes use."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import pytest

from benchmarks.measure import BenchmarkError, Run
from tests.deployment.studios import Service, Studio, team
from tests.servers import Postgres


class DurablePostgres(Postgres):
    """Unlike the tests', it waits for the disk."""

    def command(self) -> list[str]:
        return [*super().command(), "-c", "fsync=on"]


@contextmanager
def measured_team() -> Iterator[Studio]:
    try:
        # One script stands in for many days of work.
        with team(DurablePostgres, VNET_STUDIO_API_REQUESTS_PER_MINUTE="1000000") as studio:
            yield studio
    except (AssertionError, pytest.skip.Exception, pytest.fail.Exception) as error:
        raise BenchmarkError(str(error)) from error


class Meter:
    """The time that has passed since it was made, and what these services and their children have used."""

    def __init__(self, *services: Service) -> None:
        self._services = services
        self._start, self._cpu = time.perf_counter(), self._used()[0]

    def read(self) -> Run:
        return self.run(time.perf_counter() - self._start, self._used()[0] - self._cpu)

    def run(self, wall: float, cpu: float) -> Run:
        return Run(wall, cpu, self._used()[1])

    def _used(self) -> tuple[float, float]:
        cpu = megabytes = 0.0
        for service in self._services:
            for process in (psutil.Process(service.process.pid), *service.children):
                with suppress(psutil.NoSuchProcess):
                    cpu += sum(process.cpu_times()[:4])
                    megabytes += process.memory_info().rss / 1e6
        return cpu, megabytes
