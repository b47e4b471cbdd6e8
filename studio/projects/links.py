"""The addresses of pages that e-mails, webhooks and commands point to."""

from django.conf import settings

from studio.projects.models import Project


def project_url(project: Project) -> str:
    return f"{settings.PUBLIC_URL}/projects/{project.slug}/"


def change_url(project: Project, number: int) -> str:
    return f"{project_url(project)}changes/{number}/"


def invitation_url(secret: str) -> str:
    return f"{settings.PUBLIC_URL}/invitations/{secret}/"
