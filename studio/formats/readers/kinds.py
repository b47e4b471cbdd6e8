"""Tells what a document is from its content, without loading its reader."""

from typing import Any

from studio.formats.readers.body import member


def is_template(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    schema, resources = str(member(document, "$schema")).lower(), member(document, "resources")
    if "deploymenttemplate" in schema or (resources is not None and member(document, "contentVersion") is not None):
        return True
    # Without its heading, it is told from a list of recorded resources by what only a template has.
    declares = isinstance(resources, list) and any(member(item, "apiVersion") for item in resources[:100])
    return declares and not any(member(item, "id") for item in resources[:100])


def is_parameter_file(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    keys = {key.lower() for key in document}
    is_bare = "parameters" in keys and keys <= {"$schema", "contentversion", "parameters", "metadata"}
    return is_bare or "deploymentparameters" in str(member(document, "$schema")).lower()


def is_terraform(document: Any) -> bool:
    return isinstance(document, dict) and not {"terraform_version", "planned_values", "resource_changes"}.isdisjoint(
        document
    )


def is_manifest(document: Any) -> bool:
    """Any Kubernetes object."""
    return isinstance(document, dict) and all(isinstance(document.get(key), str) for key in ("apiVersion", "kind"))
