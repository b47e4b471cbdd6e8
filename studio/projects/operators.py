"""What the site's operator does. The role gives no sight of any project."""

from django.db import transaction
from django.db.models import QuerySet

from studio.accounts.errors import ConflictError
from studio.accounts.models import User
from studio.accounts.validation import clean_email, clean_password
from studio.projects import audit
from studio.projects.access import Actor, find, lock_project, may_operate
from studio.projects.tokens import revoke_all


def list_users(*, actor: Actor) -> QuerySet[User]:
    may_operate(actor).require()
    return User.objects.all()


@transaction.atomic
def update_user(*, actor: Actor, user_id: int, is_active: bool | None = None, is_operator: bool | None = None) -> User:
    """Deactivating an account ends its sessions and tokens at once, and its open approvals stop counting."""
    user = find(list_users(actor=actor).select_for_update(no_key=True), "account", pk=user_id)
    if user == actor.user and False in (is_active, is_operator):
        raise ConflictError("Ask another operator to do that to your own account.")
    if is_active is False:  # Or they would wake with the account.
        for project_id in sorted(set(user.tokens.filter(revoked_at=None).values_list("project", flat=True))):
            lock_project(project_id)
        revoke_all(actor, user.tokens.all())
    user.is_active = user.is_active if is_active is None else is_active
    user.is_operator = user.is_operator if is_operator is None else is_operator
    user.save(update_fields=["is_active", "is_operator"])
    details = {"is_active": user.is_active, "is_operator": user.is_operator}
    audit.record("user.updated", actor=actor, project=None, target=f"users/{user.email}", **details)
    return user


@transaction.atomic
def set_up_account(*, email: str, password: str, name: str = "", is_operator: bool = False) -> User:
    """Makes an account, or gives one a new password. For commands, whose user holds the database already."""
    user, created = User.objects.get_or_create(email=clean_email(email), defaults={"name": name})
    user.set_password(clean_password(password))
    user.is_active, user.is_operator = True, user.is_operator or is_operator
    user.save()
    action = "user.created" if created else "user.password_reset"
    audit.record(action, actor=None, project=None, target=f"users/{user.email}", is_operator=user.is_operator)
    return user
