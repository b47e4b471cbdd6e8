"""What comes from Azure, and what goes to it."""

from django.db.models import QuerySet
from rest_framework import serializers

from api.calls import Call
from api.inputs import Flag, Input, Upload, Words, number, text
from api.references import ChangeNumber, RevisionName
from api.routing import Routes
from api.serializers.changes import ChangeDetailSerializer
from api.serializers.projects import DeploymentSerializer, GateSerializer, SnapshotSerializer
from api.serializers.runs import RunSerializer
from studio.accounts.errors import ConflictError
from studio.projects import runs
from studio.projects.models import Deployment, Run, Snapshot
from studio.reviews import drift, edits, releases
from studio.reviews.models import Change

import_routes = Routes("Import and drift", "projects/<str:project>/")
release_routes = Routes("Export and deployment", "projects/<str:project>/")


class OneFile(Input):
    file = Upload()


class Files(Input):
    files = serializers.ListField(child=Upload(), allow_empty=False)


class NewImport(Files):
    title = text("Of the draft that is opened.")
    change = ChangeNumber("Import into this change, and open none.")
    manage = Words("The resource groups that the design deploys. The resources of any other become `existing`.")
    replace = Flag("What is read becomes the whole design. Otherwise it joins the design.")


class GateQuestion(Input):
    revision = serializers.RegexField("^[0-9a-fA-F]{64}$", help_text="The whole hash of the content.")
    change = ChangeNumber("Also accept this change's approved, up-to-date head.")


class NewExport(Input):
    revision = RevisionName("The project's head unless given.")
    accept = Words(
        "The losses that are meant, by id or resource path, or `all`. See `start_overwrite`.", source="accepted"
    )


class NewOverwrite(Input):
    revision = RevisionName("The project's head unless given.")


class NewDeployment(Input):
    revision = RevisionName("A merged one.", required=True)
    stage = number("Of its rollout. Leave it out when the whole revision is deployed.", allow_null=True)


@import_routes.post("imports/", takes=NewImport, gives=RunSerializer, status=202, uploads=True)
def start_import(call: Call) -> Run:
    """Reads whatever `vnet-studio import` reads into a draft. The run's result has `change`, `read` and `skipped`."""
    return edits.start_import(**call.scope, **call.data)


@import_routes.post("service-tags/", takes=OneFile, gives=RunSerializer, status=202, uploads=True)
def upload_service_tags(call: Call) -> Run:
    """Microsoft's list. When the run succeeds, the project's answers use it."""
    name, content = call.data["file"]
    return runs.upload_service_tags(**call.scope, name=name, content=content)


@import_routes.get("snapshots/", lists=SnapshotSerializer)
def list_snapshots(call: Call) -> QuerySet[Snapshot]:
    return drift.list_snapshots(**call.scope)


@import_routes.post("snapshots/upload/", takes=Files, gives=RunSerializer, status=202, uploads=True)
def upload_snapshot(call: Call) -> Run:
    """Reads files of live state. The run's result has the id of the `snapshot`, whose `drift_run` has the drift."""
    return drift.upload_snapshot(**call.scope, **call.data)


@import_routes.get("snapshots/<uuid:snapshot>/", gives=SnapshotSerializer)
def get_snapshot(call: Call) -> Snapshot:
    return drift.get_snapshot(**call.scope, snapshot_id=call.path["snapshot"])


@import_routes.post("snapshots/<uuid:snapshot>/drift/", gives=RunSerializer, status=202)
def start_drift(call: Call) -> Run:
    """Compares the snapshot with what is now recorded as deployed, or else with the head."""
    return drift.start_drift(**call.scope, snapshot_id=call.path["snapshot"])


@import_routes.post("snapshots/<uuid:snapshot>/adopt/", gives=ChangeDetailSerializer, status=201)
def adopt_drift(call: Call) -> Change:
    """Opens a draft that brings the drift into the design."""
    return drift.adopt_drift(**call.scope, snapshot_id=call.path["snapshot"])


@release_routes.post("gate/", takes=GateQuestion, gives=GateSerializer)
def ask_gate(call: Call) -> releases.Gate:
    """Whether this content may be deployed. A no is 200 too: read `approved`. The answer is audited."""
    return releases.gate(**call.scope, **call.data)


@release_routes.post("exports/", takes=NewExport, gives=RunSerializer, status=202)
def start_export(call: Call) -> Run:
    """The run's file is a zip of the design, its Bicep, its rollout and its record of approval.

    A revision that was never merged is marked as unapproved. A refused export is a run that fails as `invalid`.
    """
    return releases.start_export(**call.scope, **call.data)


@release_routes.post("overwrites/", takes=NewOverwrite, gives=RunSerializer, status=202)
def start_overwrite(call: Call) -> Run:
    """The run's result has the `hazards`: what a deployment would erase, detach or reset in the newest snapshot."""
    if run := releases.start_overwrite(**call.scope, revision=call.data.get("revision", call.project.head)):
        return run
    raise ConflictError("No snapshot of Azure has been taken since the last deployment.")


@release_routes.get("deployments/", lists=DeploymentSerializer)
def list_deployments(call: Call) -> QuerySet[Deployment]:
    """The first is what is in Azure now."""
    return releases.list_deployments(**call.scope)


@release_routes.post("deployments/", takes=NewDeployment, gives=DeploymentSerializer, status=201)
def record_deployment(call: Call) -> Deployment:
    """Drift is measured against the newest."""
    return releases.record_deployment(**call.scope, **call.data)
