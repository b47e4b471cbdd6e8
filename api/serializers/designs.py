from typing import Any

from rest_framework import serializers

from api.inputs import Document
from api.serializers.fields import strings


class DesignSerializer(serializers.Serializer[Any]):
    revision = serializers.CharField()
    design = Document(help_text="As in a design file.")


class ResourceSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    content = serializers.JSONField(help_text="As in a design file, less its defaults. A group's is a list.")


class NamedSerializer(serializers.Serializer[Any]):
    path = serializers.CharField()
    name = serializers.CharField(help_text="Its key in the design.")


class VNetSerializer(NamedSerializer):
    address_space = strings()
    region = serializers.CharField(allow_null=True)
    subnets = strings()
    peerings = strings()
    existing = serializers.BooleanField()


class SubnetSerializer(NamedSerializer):
    vnet = serializers.CharField()
    prefixes = strings()
    nsg = serializers.CharField(allow_null=True)
    route_table = serializers.CharField(allow_null=True)
    nat_gateway = serializers.CharField(allow_null=True)
    existing = serializers.BooleanField()


class NsgSerializer(NamedSerializer):
    rule_sets = strings()
    rule_count = serializers.IntegerField(help_text="Its own and its rule sets'.")
    attached_to = strings("The paths of subnets and NICs.")
    existing = serializers.BooleanField()


class RuleSerializer(NamedSerializer):
    written_at = serializers.CharField(allow_null=True, help_text="The path to edit. Null for a default rule.")
    priority = serializers.IntegerField()
    direction = serializers.CharField()
    access = serializers.CharField()
    protocol = serializers.CharField()
    source = strings()  # type: ignore[assignment]
    source_ports = strings()
    destination = strings()
    ports = strings()
    unknown = serializers.CharField(allow_null=True, allow_blank=True, help_text="Why part of it is not known.")


class FieldChangeSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class ResourceChangeSerializer(serializers.Serializer[Any]):
    resource = serializers.CharField()
    change = serializers.ChoiceField(["added", "removed", "changed"])

    def get_fields(self) -> dict[str, Any]:
        # A serializer has an attribute of this name.
        return super().get_fields() | {"fields": FieldChangeSerializer(many=True)}
