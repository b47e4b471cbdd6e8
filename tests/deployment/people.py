"""Makes a project and its admins, and prints their sessions. It spares a test the cost of hashing passwords.

python -m tests.deployment.people NAME COUNT
"""

import json
import os
import sys

import django


def main(name, count):
    from django.test import Client

    from studio.accounts.models import User
    from studio.projects.access import Actor
    from studio.projects.projects import create_project

    users = [User.objects.create(email=f"{name}-{number}@example.com", password="!") for number in range(count)]
    project = create_project(actor=Actor(users[0]), name=name)
    for user in users[1:]:
        project.memberships.create(user=user, role="admin")
    sessions = []
    for user in users:
        client = Client()
        client.force_login(user)
        sessions.append(client.cookies["sessionid"].value)
    print(json.dumps({"project": project.slug, "sessions": sessions}))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "studio.settings"
    django.setup()
    main(sys.argv[1], int(sys.argv[2]))
