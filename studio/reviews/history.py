"""What has been merged, by whom, and how to take it back. `compare_designs` compares any two revisions' designs."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from studio.accounts.errors import ConflictError
from studio.accounts.validation import clean_text
from studio.design import resource_at
from studio.design.merge import merge_designs
from studio.design.paths import written_at
from studio.projects.access import Action, Actor, acting, find
from studio.projects.models import Project, Revision
from studio.projects.revisions import design_of
from studio.reviews.changes import list_changes, open_change
from studio.reviews.edits import without_conflicts
from studio.reviews.merges import holder_of
from studio.reviews.models import Change, MergedEdit


@dataclass(frozen=True)
class Origin:
    change: Change  # Its `approval_record` names the author, editors and approvers.
    kind: str  # What it did to the resource: added, removed or changed.


def list_history(*, actor: Actor, project: Project) -> QuerySet[Change]:
    """The merged changes, the newest first. Each one's `head` became the project's."""
    return list_changes(actor=actor, project=project).filter(state=Change.State.MERGED).order_by("-merge_number")


def merge_of(revision: Revision) -> Change | None:
    """The last change that made this revision its project's head. None for a draft or a snapshot."""
    return Change.objects.filter(head=revision, state=Change.State.MERGED).order_by("-merge_number").first()


def provenance(*, actor: Actor, project: Project, resource: str, most: int | None = None) -> list[Origin]:
    """The merges that made a rule, or any resource, what it is: the newest first."""
    merged = list_history(actor=actor, project=project)
    path = written_at(design_of(project.head), clean_text(resource, "resource", longest=2000).strip("/"))
    holder = holder_of(path)
    edits = MergedEdit.objects.filter(project=project, holder=holder).filter(
        Q(resource=path) | Q(resource__startswith=f"{path}/") | Q(resource=holder, kind__in=("added", "removed"))
    )
    kinds: dict[int, str] = {}
    for edit in edits:
        if edit.resource == path or edit.resource.startswith(f"{path}/"):
            kinds[edit.change_id] = edit.kind if edit.resource == path else "changed"
        elif edit.resource == holder and _came_or_went_with(edit, path):
            kinds[edit.change_id] = edit.kind
    return [Origin(change, kinds[change.pk]) for change in merged.filter(pk__in=kinds)[:most]]


def revert_change(*, actor: Actor, change: Change) -> Change:
    """A new draft that takes back one merged change, and keeps what was merged after it."""
    with acting(actor, Action.EDIT, change.project) as project:
        change = project.changes.get(pk=change.pk)
        if change.state != Change.State.MERGED:
            raise ConflictError("Only a merged change can be reverted.")
        merged = merge_designs(design_of(change.head), design_of(change.base), design_of(project.head))
        design = without_conflicts(merged, "It cannot be reverted by itself")
        draft = open_change(actor=actor, project=project, title=f"Revert {change}"[:200], design=design)
        draft.reverts = change
        draft.touch()
        return draft


def restore_revision(*, actor: Actor, project: Project, revision: Revision) -> Change:
    """A new draft that makes the whole design what it was in one of the project's revisions."""
    design = design_of(find(project.revisions.all(), "revision", pk=revision.pk))
    return open_change(actor=actor, project=project, title=f"Restore revision {revision.short}", design=design)


def _came_or_went_with(edit: MergedEdit, path: str) -> bool:
    """Children are not listed when their whole resource is added or removed."""
    side = edit.change.head if edit.kind == "added" else edit.change.base
    return resource_at(design_of(side), path) is not None
