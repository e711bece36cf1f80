"""JSON Schema, from draft 3 to 2020-12."""

from collections.abc import Callable, Iterator
from typing import Any

import jsonschema
import msgspec
import regex

from workqueues.errors import Invalid, SchemaViolation
from workqueues.formats.schemas import patterns
from workqueues.formats.schemas.budget import TOO_SLOW, budget
from workqueues.formats.schemas.keywords import bounded
from workqueues.formats.schemas.numbers import decode
from workqueues.formats.schemas.references import checked_resolver, subschemas
from workqueues.formats.schemas.shortcut import surely_valid
from workqueues.formats.schemas.wording import problems, shown

_DRAFTS: dict[str, Any] = {
    "json-schema.org/draft-03/schema": jsonschema.Draft3Validator,
    "json-schema.org/draft-04/schema": jsonschema.Draft4Validator,
    "json-schema.org/draft-06/schema": jsonschema.Draft6Validator,
    "json-schema.org/draft-07/schema": jsonschema.Draft7Validator,
    "json-schema.org/draft/2019-09/schema": jsonschema.Draft201909Validator,
    "json-schema.org/draft/2020-12/schema": jsonschema.Draft202012Validator,
}
_DRAFT_3_KEYWORDS = {"extends", "divisibleBy", "disallow"}
_UNREADABLE = (msgspec.DecodeError, ArithmeticError, UnicodeError)


def compile_schema(text: str) -> Callable[[str], None]:
    try:
        schema = decode(text)
    except _UNREADABLE as error:
        raise Invalid.at("schema", f"It cannot be read as JSON ({error}).") from None
    if not isinstance(schema, dict):
        raise Invalid.at("schema", "A JSON Schema must be a JSON object.")
    draft = _draft_of(schema)
    budget.start()
    try:
        resolver = checked_resolver(schema, draft, lambda part: _check_form(part, draft))
    except TimeoutError:
        raise Invalid.at("schema", "It takes too long to check. Make it simpler.") from None
    except ValueError as error:
        raise Invalid.at("schema", f"One of its ids is not an address ({error}).") from None
    validator = bounded(draft)(schema, _resolver=resolver)
    shortcut = surely_valid(schema, set(draft.VALIDATORS) - {"format"})

    def validate(input_text: str) -> None:
        budget.start()
        try:
            value = decode(input_text)
            found = [] if shortcut(value) else problems("input", validator.iter_errors(value))
        except _UNREADABLE:
            found = [("input", "Has a number that is too large to check, or text that is not Unicode.")]
        except (TimeoutError, RecursionError):
            found = [("input", TOO_SLOW)]
        if found:
            raise SchemaViolation.by_field(found)

    return validate


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        for each in subschemas(schema):
            yield from _parts(each)


def _draft_of(schema: dict[str, Any]) -> Any:
    if "$schema" in schema:
        address = str(schema["$schema"]).partition("://")[2].removesuffix("#")
        if address not in _DRAFTS:
            known = "Name draft 3, 4, 6, 7, 2019-09 or 2020-12, or leave it out."
            raise Invalid.at("schema", f"$schema is {shown(schema['$schema'])}, which is not known. {known}")
        return _DRAFTS[address]
    if any(
        isinstance(part.get("required"), bool) or _DRAFT_3_KEYWORDS & set(part) for part in _parts(schema)
    ):
        return jsonschema.Draft3Validator
    return jsonschema.Draft202012Validator


def _check_form(schema: Any, draft: Any) -> None:
    rules = bounded(draft)(draft.META_SCHEMA)
    parts = list(_parts(schema))
    # An older draft's rules do not look under the names that later ones gave to shared parts.
    unseen = {"$defs", "definitions"} - draft.META_SCHEMA["properties"].keys()
    for whole in [schema, *(each for part in parts for each in subschemas(part, unseen))]:
        if found := problems("", rules.iter_errors(whole)):
            raise Invalid.by_field(("schema", f"At {at[1:] or 'a reference'}: {what}") for at, what in found)
    for part in parts:
        # One draft holds throughout: left in place, this would switch the rules for references midway.
        part.pop("$schema", None)
        _check_types(part, draft)
        for pattern in [*part.get("patternProperties", ()), part.get("pattern", "")]:
            budget.look()
            try:
                patterns.compiled(pattern)
            except (regex.error, OverflowError) as error:
                raise Invalid.at("schema", f"The pattern {shown(pattern)} is broken: {error}.") from None


def _check_types(part: dict[str, Any], draft: Any) -> None:
    """Draft 3's own schema lets any word through as a type."""
    for keyword in part.keys() & draft.VALIDATORS.keys() & {"type", "disallow"}:
        for name in part[keyword] if isinstance(part[keyword], list) else [part[keyword]]:
            try:
                if not isinstance(name, dict):
                    draft.TYPE_CHECKER.is_type(None, name)
            except jsonschema.exceptions.UndefinedTypeCheck:
                raise Invalid.at("schema", f"There is no type {shown(name)}.") from None
