from typing import Any, TypeVar

from django.db.models import Model
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

M = TypeVar("M", bound=Model)
_OF_REQUESTS = ("required", "default", "min_value", "max_value", "validators")


def hash_of(revision: str, *, null: bool = False) -> serializers.CharField:
    return serializers.CharField(source=f"{revision}.hash", allow_null=null, help_text="A revision's hash.")


def strings(help_text: str = "", **options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text, **options)


@extend_schema_field({"type": "object", "additionalProperties": {"type": "integer"}})
class Counts(serializers.JSONField):
    pass


class Stored(serializers.ModelSerializer[M]):
    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        """An answer always has the field, and its schema must not depend on the database's range of integers."""
        kind, options = super().build_standard_field(field_name, model_field)
        return kind, {name: value for name, value in options.items() if name not in _OF_REQUESTS}
