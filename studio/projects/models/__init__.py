from studio.projects.models.addresses import AddressSpace, Subnet
from studio.projects.models.audit import AuditChain, AuditEvent
from studio.projects.models.azure import AzureLink, Deployment, ServiceTagData, Snapshot
from studio.projects.models.people import Invitation, Membership, Role, Token
from studio.projects.models.projects import Blob, Project, Revision
from studio.projects.models.runs import Run, RunFile
from studio.projects.models.sharing import Grant, Pin, RuleSet, RuleSetVersion

__all__ = [
    "AddressSpace",
    "AuditChain",
    "AuditEvent",
    "AzureLink",
    "Blob",
    "Deployment",
    "Grant",
    "Invitation",
    "Membership",
    "Pin",
    "Project",
    "Revision",
    "Role",
    "RuleSet",
    "RuleSetVersion",
    "Run",
    "RunFile",
    "ServiceTagData",
    "Snapshot",
    "Subnet",
    "Token",
]
