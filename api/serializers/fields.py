from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers


def hash_of(revision: str, *, null: bool = False) -> serializers.CharField:
    return serializers.CharField(source=f"{revision}.hash", allow_null=null, help_text="A revision's hash.")


def strings(help_text: str = "", **options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text, **options)


@extend_schema_field({"type": "object", "additionalProperties": {"type": "integer"}})
class Counts(serializers.JSONField):
    pass
