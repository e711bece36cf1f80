import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from workqueues.errors import Invalid, SchemaViolation
from workqueues.formats.schemas import budget, check_schema, validator_for


def xsd(body, attributes=""):
    return f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" {attributes}>{body}</xs:schema>'


ELEMENTS = """<xs:element name="invoice"><xs:complexType>
  <xs:sequence><xs:element name="amount" type="xs:decimal" maxOccurs="unbounded"/></xs:sequence>
  <xs:attribute name="due" type="xs:date"/>
</xs:complexType></xs:element>"""
INVOICE = xsd(ELEMENTS)


def faults(value, schema=INVOICE):
    try:
        validator_for("xsd", schema)(json.dumps(value))
    except SchemaViolation as violation:
        return {error["field"]: error["detail"] for error in violation.errors}
    return {}


def test_valid_xml_passes_whatever_encoding_it_declares():
    assert faults('<?xml version="1.0" encoding="utf-16"?><invoice><amount>1.5</amount></invoice>') == {}


def test_a_violation_names_the_element_or_attribute():
    found = faults('<invoice due="soon"><amount>1</amount><amount>ten</amount></invoice>')
    assert list(found) == ["input.invoice.@due", "input.invoice.amount[1]"]
    assert found["input.invoice.amount[1]"].startswith("'ten' is not a valid value")


@pytest.mark.parametrize(
    "document",
    [
        '<invoice xmlns="urn:made-up"><amount>x</amount></invoice>',
        '<m:invoice xmlns:m="urn:made-up"><m:amount>x</m:amount></m:invoice>',
    ],
)
def test_fields_are_named_without_their_namespace(document):
    schema = xsd(ELEMENTS, 'targetNamespace="urn:made-up" elementFormDefault="qualified"')
    assert list(faults(document, schema)) == ["input.invoice.amount"]


def test_a_violation_stays_short():
    found = faults("<invoice>" + f"<amount>{'x' * 500}</amount>" * 50 + "</invoice>")
    assert len(found) == 20
    assert max(map(len, found.values())) < 150


@pytest.mark.parametrize(("value", "says"), [({}, "text that holds XML"), ("<invoice>", "not well-formed")])
def test_an_input_that_is_not_xml_is_refused(value, says):
    assert says in faults(value)["input"]


def test_an_input_cannot_bring_in_a_file(tmp_path):
    (tmp_path / "amount").write_text("12")
    doctype = f'<!DOCTYPE invoice [<!ENTITY e SYSTEM "{(tmp_path / "amount").as_uri()}">]>'
    assert "DOCTYPE" in faults(doctype + "<invoice><amount>&e;</amount></invoice>")["input"]


@pytest.mark.parametrize("tag", ["include", "import", "redefine"])
def test_a_schema_cannot_bring_in_a_file(tmp_path, tag):
    (tmp_path / "other.xsd").write_text(INVOICE)
    with pytest.raises(Invalid, match="never read"):
        check_schema("xsd", xsd(f'<xs:{tag} schemaLocation="{tmp_path / "other.xsd"}"/>'))


def doubling_groups():
    group = '<xs:group name="g{}"><xs:sequence>{}</xs:sequence></xs:group>'
    levels = "".join(group.format(n, f'<xs:group ref="g{n + 1}"/>' * 2) for n in range(30))
    return xsd(levels + group.format(30, '<xs:element name="a"/>'))


@pytest.mark.parametrize(
    ("schema", "says"),
    [
        ("<a", "not well-formed"),
        ("<a/>", "not a valid XSD"),
        (xsd('<xs:element name="a" type="missing"/>'), "not a valid XSD"),
        ("<!DOCTYPE schema>" + INVOICE, "DOCTYPE"),
        (doubling_groups(), "more than 1,000 parts"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_schema_is_refused_with_the_cause(schema, says):
    with pytest.raises(Invalid, match=says):
        check_schema("xsd", schema)


def test_threads_each_get_their_own_answer():
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda n: faults(f"<invoice><amount>x{n}</amount></invoice>"), range(200)))
    assert all(f"'x{n}'" in each["input.invoice.amount"] for n, each in enumerate(found))


def test_a_slow_pattern_over_many_values_is_stopped(monkeypatch):
    slow = '<xs:restriction base="xs:string"><xs:pattern value="(a|aa)+b"/></xs:restriction>'
    schema = xsd(f'<xs:simpleType name="s">{slow}</xs:simpleType>' + ELEMENTS.replace("xs:decimal", "s"))
    monkeypatch.setattr(budget, "SECONDS", 0.05)
    document = "<invoice>" + f"<amount>{'a' * 28}</amount>" * 4000 + "</invoice>"
    assert "too long" in faults(document, schema)["input"]
