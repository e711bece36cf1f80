"""Walks a JSON Schema when it is saved, so that no input finds a reference that leads nowhere."""

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from workqueues.errors import Invalid
from workqueues.formats.schemas.wording import shown

# Keywords whose schemas judge the same value. A circle of these alone would never end.
_SAME_VALUE = {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "extends", "type", "disallow"}
_SAME_VALUE |= {"dependencies", "dependentSchemas"}
_OTHER_VALUE = {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "propertyNames"}
_OTHER_VALUE |= {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties"}
_OTHER_VALUE |= {"definitions", "$defs"}
_BY_NAME = {"properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"}


def subschemas(schema: Any, keywords: set[str] = _SAME_VALUE | _OTHER_VALUE) -> Iterator[dict[str, Any]]:
    """The schemas directly inside this one, in any draft."""
    for keyword in keywords.intersection(schema if isinstance(schema, dict) else ()):
        inner = schema[keyword]
        if keyword in _BY_NAME and isinstance(inner, dict):
            inner = list(inner.values())
        yield from (each for each in (inner if isinstance(inner, list) else [inner]) if type(each) is dict)


def _specification(draft: Any) -> Specification[Any]:
    # The library's own walk trips over draft 3's `extends` and over mixed `dependencies`.
    stock = specification_with(draft.META_SCHEMA["$schema"])
    return Specification(  # type: ignore[call-arg]
        name=stock.name,
        id_of=stock.id_of,
        subresources_of=subschemas,
        anchors_in=lambda _, contents: stock.anchors_in(contents),
        maybe_in_subresource=stock.maybe_in_subresource,
    )


def checked_resolver(root: Any, draft: Any, check: Callable[[Any], None]) -> Any:
    """A resolver that knows this schema alone. `check` sees the root and whatever else a reference names."""
    check(root)
    specification = _specification(draft)
    resource = specification.create_resource(root)
    address = resource.id() or ""
    top = Registry().with_resource(address, resource).crawl().resolver(address)
    leads_to: dict[int, list[int]] = {}
    targets: list[Any] = []

    def walk(schema: Any, resolver: Any) -> None:
        if id(schema) in leads_to or isinstance(schema, bool):
            return
        leads_to[id(schema)] = [id(each) for each in subschemas(schema, _SAME_VALUE)]
        for keyword in schema.keys() & draft.VALIDATORS.keys() & {"$ref", "$dynamicRef", "$recursiveRef"}:
            targets.append(_look_up(resolver, schema[keyword]))
            leads_to[id(schema)].append(id(targets[-1].contents))
        for each in subschemas(schema):
            walk(each, resolver.in_subresource(specification.create_resource(each)))

    walk(root, top)
    while targets:
        target = targets.pop()
        if id(target.contents) not in leads_to:
            check(target.contents)
            walk(target.contents, target.resolver)
    try:
        TopologicalSorter(leads_to).prepare()
    except CycleError:
        raise Invalid.at("schema", "Its references go round in a circle that never ends.") from None
    return top


def _look_up(resolver: Any, reference: Any) -> Any:
    try:
        return resolver.lookup(reference)
    except (Unresolvable, AttributeError, TypeError, ValueError):
        raise Invalid.at(
            "schema",
            f"The reference {shown(reference)} leads nowhere in this schema. "
            "Files and URLs are never read: copy what it names into the schema.",
        ) from None
