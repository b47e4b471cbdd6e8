"""Who belongs to a project. People join by invitation."""

from django.db.models import QuerySet

from studio.accounts.errors import ConflictError
from studio.accounts.models import User
from studio.accounts.validation import clean_choice
from studio.projects import audit
from studio.projects.access import Action, Actor, acting, find, may
from studio.projects.models import Membership, Project, Role
from studio.projects.tokens import revoke_all


def list_members(*, actor: Actor, project: Project) -> QuerySet[Membership]:
    may(actor, Action.VIEW, project).require()
    return project.memberships.select_related("user")


def people_with(role: Role, project: Project) -> QuerySet[User]:
    """Active members who have this role or a higher one."""
    return User.objects.filter(is_active=True, memberships__project=project, memberships__role__in=role.and_above())


def set_role(*, actor: Actor, project: Project, user_id: int, role: str) -> Membership:
    with acting(actor, Action.ADMINISTER, project):
        member = find(project.memberships.select_related("user"), "member", user_id=user_id)
        before, member.role = member.role, clean_choice(role, "role", Role.values)
        if before != member.role:
            _keep_an_admin(project, member.user)
            member.save(update_fields=["role"])
            target = f"members/{member.user.email}"
            audit.record("member.role_changed", actor=actor, project=project, target=target, before=before, after=role)
        return member


def remove_member(*, actor: Actor, project: Project, user_id: int) -> None:
    """Anyone may leave. Their tokens are revoked, and so do not wake if they come back."""
    with acting(actor, Action.LEAVE if user_id == actor.user.pk else Action.ADMINISTER, project):
        member = find(project.memberships.select_related("user"), "member", user_id=user_id)
        _keep_an_admin(project, member.user)
        member.delete()
        revoke_all(actor, project.tokens.filter(owner=member.user))
        target = f"members/{member.user.email}"
        audit.record("member.removed", actor=actor, project=project, target=target, role=member.role)


def _keep_an_admin(project: Project, leaving: User) -> None:
    if not people_with(Role.ADMIN, project).exclude(pk=leaving.pk).exists():
        raise ConflictError("A project needs an admin. Make someone else one first.")
