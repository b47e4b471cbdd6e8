"""The syntax of ARM's template expressions."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark, LarkError, Token, Transformer

MAX_LENGTH = 100_000

_GRAMMAR = r"""
    ?value: STRING -> string
          | NUMBER -> number
          | NAME ("." NAME)? "(" (value ("," value)*)? ")" -> call
          | value "." NAME -> field
          | value "[" value "]" -> index
    STRING: /'[^']*(?:''[^']*)*'/
    NUMBER: /-?[0-9]{1,19}/
    NAME: /[A-Za-z_$][\w$]*/
    %ignore /\s+/
"""


class ExpressionError(Exception):
    """An expression has no value. The message never quotes a value, which may be a secret."""


class Call(NamedTuple):
    name: str
    arguments: tuple["Expression", ...]


class Index(NamedTuple):
    target: "Expression"
    key: "Expression"


Expression = str | int | Call | Index


class _Builder(Transformer[Token, Expression]):
    def string(self, parts: list[Token]) -> str:
        return str(parts[0][1:-1]).replace("''", "'")

    def number(self, parts: list[Token]) -> int:
        return int(parts[0])

    def call(self, parts: list[Any]) -> Call:
        names = [part for part in parts[:2] if isinstance(part, Token)]
        return Call(".".join(names).lower(), tuple(parts[len(names) :]))

    def field(self, parts: list[Any]) -> Index:
        return Index(parts[0], str(parts[1]))

    def index(self, parts: list[Any]) -> Index:
        return Index(*parts)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="value", parser="lalr", lexer="basic", transformer=_Builder())


def is_expression(text: str) -> bool:
    return text[:1] == "[" and text[-1] == "]" and text[1] != "["


@lru_cache(maxsize=1 << 14)
def parse_expression(text: str) -> Expression:
    """Takes the text with its square brackets."""
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression is longer than {MAX_LENGTH} characters")
    try:
        parsed: Any = _parser().parse(text[1:-1])
    except LarkError as error:
        raise ExpressionError(f"an expression has a syntax error at character {getattr(error, 'column', 1)}") from None
    return parsed  # type: ignore[no-any-return]
