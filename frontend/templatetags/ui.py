"""The template side of `frontend.markup`."""

from django import template

from frontend import markup

register = template.Library()

register.simple_tag(markup.icon)
register.simple_tag(markup.badge)
register.simple_tag(markup.status_icon)
register.filter(markup.tone)
register.filter(markup.words)
register.filter(markup.when)
register.filter(markup.with_code)
register.filter(markup.codes)
