"""What a JSON schema says about each field that a column can fill."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

_MAX_DEPTH = 4
_MAX_PARTS = 200
_MAX_FIELDS = 2_000


@dataclass
class Field:
    path: tuple[str, ...]
    required: bool = False
    # Empty where the schema allows any type.
    types: set[str] = field(default_factory=set)
    format: str | None = None
    choices: list[Any] = field(default_factory=list)
    description: str = ""
    has_fields: bool = False

    @property
    def column(self) -> str:
        return ".".join(self.path)


def schema_fields(schema: Any) -> list[Field]:
    """In the schema's order. Those of a nested object follow it, and have columns like `address.city`."""
    fields: list[Field] = []

    def collect(nodes: list[Any], parent: Field) -> None:
        properties: dict[str, list[Any]] = {}
        required: list[Any] = []
        for part, always in _parts(nodes, schema):
            if always and isinstance(part.get("required"), list):
                required += part["required"]
            if isinstance(part.get("properties"), dict):
                for name, child in part["properties"].items():
                    properties.setdefault(name, []).append(child)
        for name, children in properties.items():
            if len(fields) >= _MAX_FIELDS:
                return
            parent.has_fields = True
            fields.append(found := _describe(Field((*parent.path, name), name in required), children, schema))
            found.required &= parent.required
            if len(found.path) < _MAX_DEPTH:
                collect(children, found)

    collect([schema], Field((), required=True))
    return fields


def _describe(found: Field, nodes: list[Any], root: Any) -> Field:
    for part, _ in _parts(nodes, root):
        found.types.update(kind for kind in _as_list(part.get("type")) if isinstance(kind, str))
        found.choices += _as_list(part.get("enum")) + ([part["const"]] if "const" in part else [])
        found.format = found.format or part.get("format")
        found.description = found.description or str(part.get("description") or part.get("title") or "")
        found.required |= part.get("required") is True
    found.types.discard("any")
    return found


def _parts(nodes: list[Any], root: Any) -> Iterator[tuple[dict[str, Any], bool]]:
    """The schemas with those that they refer to or combine, and whether each one always applies."""
    waiting = [(node, True) for node in nodes]
    # The bound ends a schema that refers to itself.
    for _ in range(_MAX_PARTS):
        if not waiting:
            return
        node, always = waiting.pop(0)
        if isinstance(node, dict):
            yield node, always
            also = [
                _target(node.get("$ref"), root),
                *_as_list(node.get("allOf")),
                *_as_list(node.get("extends")),
            ]
            waiting += [(part, always) for part in also if part]
            waiting += [(part, False) for key in ("anyOf", "oneOf") for part in _as_list(node.get(key))]


def _target(reference: Any, root: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return root if reference == "#" else None
    for step in unquote(reference[2:]).split("/"):
        root = root.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
