"""What our templates for django-allauth's pages can call."""

from django import forms, template
from django.conf import settings

register = template.Library()


@register.simple_tag
def sends_email() -> bool:
    return settings.SENDS_EMAIL


@register.filter
def in_our_style(form: forms.BaseForm) -> forms.BaseForm:
    """allauth's labels are in title case, and its placeholders repeat them."""
    for name, field in form.fields.items():
        form[name].label = str(form[name].label).capitalize()
        field.widget.attrs.pop("placeholder", None)
    return form
