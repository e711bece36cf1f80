"""Passes valid input quickly when a schema uses only the everyday keywords.

The library builds a validator for every value that it visits. Here a schema becomes plain functions once.
They only ever say "surely valid": whatever they do not pass, the library judges and explains.
"""

import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from workqueues.formats.schemas.numbers import fingerprint, is_multiple
from workqueues.formats.schemas.patterns import matches

Test = Callable[[Any], bool]

_NUMBERS = (int, Decimal)
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": _NUMBERS,
    "integer": (int,),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
# For each keyword: the types that it judges, and whether a value meets the keyword's own value.
_RULES: dict[str, tuple[tuple[type, ...], Callable[[Any, Any], bool]]] = {
    "minimum": (_NUMBERS, operator.ge),
    "maximum": (_NUMBERS, operator.le),
    "exclusiveMinimum": (_NUMBERS, operator.gt),
    "exclusiveMaximum": (_NUMBERS, operator.lt),
    "multipleOf": (_NUMBERS, is_multiple),
    "divisibleBy": (_NUMBERS, is_multiple),
    "minLength": ((str,), lambda value, least: len(value) >= least),
    "maxLength": ((str,), lambda value, most: len(value) <= most),
    "pattern": ((str,), lambda value, pattern: matches(pattern, value)),
    "minItems": ((list,), lambda value, least: len(value) >= least),
    "maxItems": ((list,), lambda value, most: len(value) <= most),
}
_STRUCTURE = {"type", "enum", "properties", "required", "additionalProperties", "items"}


def surely_valid(schema: Any, keywords: set[str]) -> Test:
    """`keywords` are those that mean something in the schema's draft."""
    if isinstance(schema, bool):
        return lambda _: schema
    if not isinstance(schema, dict) or not _is_everyday(schema, keywords):
        return lambda _: False
    tests: dict[type, list[Test]] = {kind: [] for name in _type_names(schema) for kind in _TYPES[name]}
    for kind, kind_tests in tests.items():
        for keyword in schema.keys() & keywords & _RULES.keys():
            if kind in _RULES[keyword][0]:
                kind_tests.append(_against(_RULES[keyword][1], schema[keyword]))
        if "enum" in schema:
            choices = set(map(fingerprint, schema["enum"]))
            kind_tests.append(_against(lambda value, choices: fingerprint(value) in choices, choices))
    if dict in tests:
        tests[dict].append(_fields_test(schema, keywords))
    if list in tests and "items" in schema:
        entry = surely_valid(schema["items"], keywords)
        tests[list].append(lambda value: all(map(entry, value)))

    def test(value: Any) -> bool:
        applying = tests.get(type(value))
        for each in applying or ():
            if not each(value):
                return False
        return applying is not None

    return test


def _type_names(schema: dict[str, Any]) -> list[Any]:
    names = schema.get("type", list(_TYPES))
    return names if isinstance(names, list) else [names]


def _is_everyday(schema: dict[str, Any], keywords: set[str]) -> bool:
    return (
        schema.keys() & keywords <= _STRUCTURE | _RULES.keys()
        and all(isinstance(name, str) and name in _TYPES for name in _type_names(schema))
        and schema.get("exclusiveMinimum") is not True
        and schema.get("exclusiveMaximum") is not True
    )


def _against(meets: Callable[[Any, Any], bool], rule: Any) -> Test:
    return lambda value: meets(value, rule)


def _fields_test(schema: dict[str, Any], keywords: set[str]) -> Test:
    properties = schema.get("properties", {})
    known = {name: surely_valid(each, keywords) for name, each in properties.items()}
    other = surely_valid(schema.get("additionalProperties", True), keywords)
    if "required" in keywords:
        required = set(schema.get("required", ()))
    else:
        required = {name for name, each in properties.items() if each.get("required")}

    def test(value: dict[str, Any]) -> bool:
        for name, each in value.items():
            if not known.get(name, other)(each):
                return False
        return value.keys() >= required

    return test
