"""A tool's arguments: the schema that the model is shown, and the check of what it sends."""

import json
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, Self, get_args, get_origin

from pydantic import BaseModel, ValidationError, model_validator

MAX_ARGUMENT_CHARS = 1_000_000


class Part(BaseModel):
    """An object in a model's answer."""

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, given: Any) -> Any:
        """Takes null as absent, and decodes a list or object that a provider has encoded twice."""
        given = _decoded(given)
        if not isinstance(given, dict):
            return given
        nested = {name for name, field in cls.model_fields.items() if _is_nested(field.annotation)}
        return {
            key: _decoded(value) if key in nested else value
            for key, value in given.items()
            if value is not None
        }


class Arguments(Part):
    """The docstring of a subclass is the tool's description."""

    tool: ClassVar[str]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, with a reason written for the model."""
        if len(text) > MAX_ARGUMENT_CHARS:
            raise ValueError(f"it is longer than the limit of {MAX_ARGUMENT_CHARS:,} characters")
        try:
            return cls.model_validate_json(text or "{}")
        except ValidationError as error:
            faults = [
                f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()[:8]
            ]
            raise ValueError("; ".join(faults)) from None


@cache
def tool_schema(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    parameters = _written_out(schema, schema.pop("$defs", {}))
    return {"name": arguments.tool, "description": parameters.pop("description"), "parameters": parameters}


def _written_out(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without $ref, which several providers reject, and without titles, which only cost tokens."""
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    plain = {key: value for key, value in schema.items() if key != "title" and value is not None}
    if "items" in plain:
        plain["items"] = _written_out(plain["items"], definitions)
    if "properties" in plain:
        plain["properties"] = {name: _written_out(p, definitions) for name, p in plain["properties"].items()}
    return plain


def lower_case(word: object) -> str:
    return str(word).strip().lower()


def is_broken(text: str) -> bool:
    """No JSON object, or one with a list (known by its plural name) that came as text and is no JSON."""
    given = _decoded(text) if len(text) <= MAX_ARGUMENT_CHARS else None
    if not isinstance(given, dict):
        return True
    lists = (value for name, value in given.items() if name.endswith("s") and str(value).startswith("["))
    return any(isinstance(_decoded(value), str) for value in lists)


def _is_nested(annotation: Any) -> bool:
    if get_origin(annotation) is list or (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return True
    return any(_is_nested(option) for option in get_args(annotation))


def _decoded(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
