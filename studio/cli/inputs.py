"""The DESIGN argument."""

from studio.design import Design, Source, parse_design
from studio.design.files import decode_text, read_bytes


def open_design(path: str) -> tuple[Design, Source | None]:
    """The design, and its text where it came from a design file."""
    text = decode_text(read_bytes(path), path)
    return parse_design(text, path), Source(path, text)
