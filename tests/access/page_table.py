"""Every page, and who may use it. A form's fields are the third argument, and may be left out."""

from tests.access.rows import ANYONE, Row

PAGE_ROWS = [
    Row("GET /healthz", ANYONE),
]
