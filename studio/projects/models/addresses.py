from django.db import models

from studio.design.addresses import Span
from studio.projects.models.projects import Project


def sortable(address: int) -> str:
    """Neither database has a 128-bit integer. Hexadecimal of a fixed width compares as the numbers do."""
    return f"{address:032x}"


class AddressRange(models.Model):
    """One prefix of a project's merged design."""

    vnet = models.CharField(max_length=300)
    prefix = models.CharField(max_length=50)
    version = models.PositiveSmallIntegerField()
    first = models.CharField(max_length=32)
    last = models.CharField(max_length=32)
    existing = models.BooleanField(default=False)

    class Meta:
        abstract = True

    @property
    def span(self) -> Span:
        return Span(self.version, int(self.first, 16), int(self.last, 16))


class AddressSpace(AddressRange):
    project = models.ForeignKey(Project, models.CASCADE, related_name="address_spaces")

    class Meta:
        ordering = ["version", "first", "id"]
        indexes = [models.Index(fields=["version", "first", "last"], name="address_space_by_range")]

    def __str__(self) -> str:
        return f"{self.vnet} {self.prefix}"


class Subnet(AddressRange):
    """A subnet with several prefixes has a row for each."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="subnets")
    name = models.CharField(max_length=300)
    nsg = models.CharField(max_length=300, blank=True)
    route_table = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["version", "first", "id"]
        indexes = [models.Index(fields=["version", "first", "last"], name="subnet_by_range")]

    def __str__(self) -> str:
        return f"{self.vnet}/{self.name}"
