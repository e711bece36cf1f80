"""The little that a form needs from a JSON Schema. Judging an input is left to the real validator."""

from dataclasses import dataclass, field
from typing import Any, Self

from workqueues.formats.values import Number

MOST_REFERENCES = 30
KINDS: dict[type, str] = {str: "string", Number: "number", bool: "boolean", dict: "object", list: "array"}


def kind_of(value: Any) -> str:
    return KINDS.get(type(value), "null")


@dataclass
class Shape:
    """One place in a schema, with what it refers to or inherits folded in."""

    root: Any = None
    rules: dict[str, Any] = field(default_factory=dict)
    properties: dict[str, Any] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    kinds: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, schema: Any, root: Any = None) -> Self:
        shape = cls(root or schema)
        pending = [schema]
        for _ in range(MOST_REFERENCES):
            if pending and isinstance(part := pending.pop(0), dict):
                pending += shape._absorb(part)
        return shape

    @classmethod
    def like(cls, example: Any) -> Self:
        """For a queue without a schema, where an earlier item shows which fields the robot expects."""
        return cls.of(_schema_like(example))

    def _absorb(self, part: dict[str, Any]) -> list[Any]:
        self.rules = part | self.rules
        self.properties |= part.get("properties", {})
        if isinstance(part.get("required"), list):
            self.required.update(part["required"])
        named = [kind for kind in _as_list(part.get("type")) if isinstance(kind, str) and kind != "any"]
        self.kinds += ["number" if kind == "integer" else kind for kind in named]
        further = [*_as_list(part.get("allOf")), *_as_list(part.get("extends"))]
        branches = [*_as_list(part.get("anyOf")), *_as_list(part.get("oneOf"))]
        # "This or nothing" is how generated schemas mark an optional field.
        if len(branches) == 2 and {"type": "null"} in branches:
            further += branches
        return [*further, self._referred_to(part["$ref"])] if "$ref" in part else further

    def _referred_to(self, reference: Any) -> Any:
        start, *steps = str(reference).split("/")
        target = self.root if start == "#" else None
        for step in steps:
            target = (
                target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
        return target

    def part(self, step: str | int) -> "Shape":
        if isinstance(step, str):
            return Shape.of(self.properties.get(step), self.root)
        by_position = self.rules.get("prefixItems", self.rules.get("items"))
        if isinstance(by_position, list) and step < len(by_position):
            return Shape.of(by_position[step], self.root)
        return Shape.of(self.rules.get("items"), self.root)

    def kind_for(self, value: Any) -> str:
        """The value's own kind, unless the schema calls for another. "null" means that nothing tells."""
        wanted = [kind for kind in self.kinds if kind != "null"] or ["object"] * bool(self.properties)
        own = kind_of(value)
        return own if own in wanted or not wanted else wanted[0]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _schema_like(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _schema_like(each) for key, each in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_like(value[0]) if value else {}}
    return {} if value is None else {"type": kind_of(value)}
