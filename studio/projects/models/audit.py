from django.db import models

from studio.projects.models.base import Unchanging
from studio.projects.models.projects import Project


class AuditChain(models.Model):
    """The end of one project's chain of events, or of the site's. It shows when the last events are missing."""

    key = models.CharField(max_length=60, primary_key=True)  # The project's slug, or "site".
    length = models.PositiveBigIntegerField(default=0)
    last_hash = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return self.key


class AuditEvent(Unchanging):
    """Who did what. People and targets are named in text, so an event reads the same for ever."""

    chain = models.ForeignKey(AuditChain, models.PROTECT, related_name="events", db_index=False)
    number = models.PositiveBigIntegerField()
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="events")
    at = models.DateTimeField()
    action = models.CharField(max_length=50)
    actor = models.CharField(max_length=254, help_text="An e-mail address, or `system`.")
    token = models.CharField(max_length=36, blank=True, help_text="The id of the token that was used.")
    target = models.CharField(max_length=400, blank=True, help_text="Such as `changes/12`.")
    details = models.JSONField(default=dict)
    previous_hash = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["chain", "number"], name="audit_chain_never_forks")]
        indexes = [models.Index(fields=["project", "target"], name="audit_by_target")]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
