"""What one project lends to others."""

from django.db import models
from django.utils import timezone

from studio.accounts.models import User
from studio.projects.models.base import Unchanging
from studio.projects.models.projects import Project, Revision


class RuleSet(models.Model):
    """A rule set of a project's design that has been published for other projects to pin."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="rule_sets")
    name = models.CharField(max_length=300)
    latest = models.PositiveIntegerField(default=0, help_text="The number of its newest version.")

    class Meta:
        ordering = ["name", "id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="rule_set_once_per_project")]

    def __str__(self) -> str:
        return self.name


class RuleSetVersion(Unchanging):
    rule_set = models.ForeignKey(RuleSet, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    content = models.JSONField(help_text="As in a design file, with its groups expanded.")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+", help_text="Where it was merged.")
    notes = models.TextField(blank=True)
    published_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["rule_set", "number"], name="rule_set_version_once")]

    def __str__(self) -> str:
        return f"{self.rule_set} v{self.number}"


class Grant(models.Model):
    """Leave for another project to pin one of this project's rule sets or, with none named, its design as a hub."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="grants")
    rule_set = models.ForeignKey(RuleSet, models.CASCADE, null=True, related_name="grants")
    # A slug and no foreign key: making a grant must not tell whether that project exists.
    grantee = models.SlugField(max_length=60)
    granted_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.rule_set or 'design'} to {self.grantee}"


class Pin(models.Model):
    """What a project's merged design pins: a version of a rule set, or else a hub's revision."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="pins")
    key = models.CharField(max_length=300, help_text="Under `rule_sets` or `pins` in that design.")
    source = models.ForeignKey(Project, models.PROTECT, related_name="+")
    version = models.ForeignKey(RuleSetVersion, models.PROTECT, null=True, related_name="+")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.key
