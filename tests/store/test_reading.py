import bz2
import gzip
import io
import lzma
import zipfile

import pytest
import rdflib
from rdflib.compare import isomorphic

from semkb.errors import InputError, SemkbWarning
from semkb.store import Store, files

EX = "https://example.org/"
TURTLE = f"""@prefix : <{EX}> .
:ann a :Person ; :name "Zoë \\"_:z\\" \\\\ é"@fr ; :age 41 ; :lives [ :in :ghent ; :near ( :a :b ) ] .
"""
RDF = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
OWL_TEXTS = {
    "OWL functional syntax": f"Prefix(:=<{EX}>)\nOntology(<{EX}o>\nDeclaration(Class(:A))\nSubClassOf(:A :B))",
    "Manchester syntax": f"# a comment\nPrefix: : <{EX}>\nOntology: <{EX}o>\nClass: A\n  SubClassOf: B\n",
    "OWL/XML": f"""<!DOCTYPE Ontology [<!ENTITY ex '{EX}'>]>
        <Ontology xmlns="http://www.w3.org/2002/07/owl#" ontologyIRI="&ex;o"><Prefix name="" IRI="&ex;"/>
        <SubClassOf><Class IRI="&ex;A"/><Class abbreviatedIRI=":B"/></SubClassOf></Ontology>""",
}


def graph():
    return rdflib.Graph().parse(data=TURTLE, format="turtle")


def loaded(*paths):
    return Store.from_sources(paths)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def rdf_xml(body, prolog=""):
    return f'{prolog}<rdf:RDF {RDF} xmlns:ex="{EX}">\n{body}\n</rdf:RDF>'


@pytest.mark.filterwarnings("ignore:Dataset.* is deprecated:DeprecationWarning")
@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(
    ("form", "suffix"),
    [
        ("turtle", "ttl"),
        ("nt", "nt"),
        ("xml", "rdf"),
        ("json-ld", "jsonld"),
        ("trig", "trig"),
        ("nquads", "nq"),
    ],
)
def test_each_rdf_syntax_gives_what_rdflib_wrote(write, form, suffix, hidden):
    original = graph()
    if form in ("trig", "nquads"):
        original = rdflib.Dataset()
        original.graph(rdflib.URIRef(EX + "g")).parse(data=TURTLE, format="turtle")
    path = write("data.owl" if hidden else f"data.{suffix}", original.serialize(format=form))
    assert isomorphic(loaded(path).to_rdflib(), graph())


@pytest.mark.parametrize("syntax", OWL_TEXTS)
def test_owl_syntaxes_are_told_by_content(write, syntax):
    store = loaded(write("onto.owl", OWL_TEXTS[syntax]))
    assert store.sources()[0].syntax == syntax
    assert store.query("ASK { :A rdfs:subClassOf :B }") is True


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("d.ttl.gz", gzip.compress),
        ("d.ttl.bz2", bz2.compress),
        ("d.ttl.xz", lzma.compress),
        ("secretly-compressed.ttl", gzip.compress),
        ("secretly-plain.ttl.gz", bytes),
        ("d.zip", lambda text: zipped({"d/d.ttl": text, "__MACOSX/d/._d.ttl": "x", "README": "x"})),
    ],
)
def test_compression(write, name, pack):
    assert isomorphic(loaded(write(name, pack(TURTLE.encode()))).to_rdflib(), graph())


def test_the_files_of_a_zip_keep_their_blank_nodes_apart(write):
    store = loaded(write("d.zip", zipped({"a.nt": "_:x <urn:p> <urn:a> .\n", "b.nt": "_:x <urn:p> <urn:b> .\n"})))
    assert len(store.query("SELECT DISTINCT ?s { ?s ?p ?o }")) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_encodings_and_windows_line_ends(write, encoding):
    path = write("d.ttl", TURTLE.replace("\n", "\r\n").encode(encoding))
    assert isomorphic(loaded(path).to_rdflib(), graph())


def test_undeclared_latin_1_is_read_with_a_warning(write):
    with pytest.warns(SemkbWarning, match="Latin-1"):
        assert isomorphic(loaded(write("d.ttl", TURTLE.encode("latin-1"))).to_rdflib(), graph())


@pytest.mark.parametrize(("encoding", "text"), [("ISO-8859-1", "Zoë"), ("UTF-16", "Zoë"), ("KOI8-R", "Зоя")])
def test_xml_in_its_declared_encoding(write, encoding, text):
    xml = rdf_xml(f'<rdf:Description ex:name="{text}"/>', f'<?xml version="1.0" encoding="{encoding}"?>\n')
    assert loaded(write("d.owl", xml.encode(encoding))).query("SELECT ?n { ?s ex:name ?n }")["n"][0] == text


def test_relative_iris_start_at_the_file(write):
    path = write("my data.ttl", "<#a> <#p> <b> .")
    assert isomorphic(loaded(path).to_rdflib(), rdflib.Graph().parse(path))


@pytest.mark.parametrize(
    "text",
    [
        '_:a <urn:p> _:b .\n_:b <urn:p> "_:a _:b ." .\n_:b <urn:p> <urn:x_:a> .\n',
        '_:a\t<urn:p>\t_:b.\n_:b <urn:p> "x" . # _:a\n_:a.c <urn:p> _:a .\n',
        "_:a <urn:p> _:b .\r\n\r\n  _:b <urn:p> _:a .",
    ],
)
def test_blank_nodes_however_they_are_spaced(write, text):
    assert isomorphic(loaded(write("d.nt", text)).to_rdflib(), rdflib.Graph().parse(data=text, format="turtle"))


def test_nested_entities_expand_but_not_in_cdata(write):
    prolog = f"<!DOCTYPE rdf:RDF [\n<!ENTITY a '{EX}'>\n<!ENTITY b \"&a;b\">\n]>\n"
    xml = rdf_xml('<rdf:Description rdf:about="&b;"><ex:p>&a;&amp;<![CDATA[&a;]]></ex:p></rdf:Description>', prolog)
    assert loaded(write("d.rdf", xml)).query("SELECT ?v { ex:b ex:p ?v }")["v"][0] == EX + "&&a;"


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
BAD_FILES = {
    "a.ttl": ("@prefix : <urn:x> .\n:a :b :c .\n:a :b .\n", r"a\.ttl:3:7: not valid Turtle"),
    "a.nt": ("<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> <no iri> .\n", r"a\.nt:2:.*skip-bad-lines"),
    "a.rdf": (rdf_xml('\n<rdf:Description rdf:about="urn:a b"/>'), r"a\.rdf:3: not valid RDF/XML"),
    "cut.rdf": (rdf_xml('<rdf:Description ex:a="1"/>')[:-10], r"cut\.rdf:3:.*ends too early"),
    "a.ofn": ("Prefix(:=<urn:x>)\nOntology(<urn:o>\nSubClassOf(:A )\n)", r"a\.ofn:3: .*ClassExpression"),
    "a.omn": (
        "Prefix: : <urn:x>\nOntology: <urn:o>\nClass: A\n SubClassOf: (\n",
        r"a\.omn:\d: not valid Man",
    ),
    "a.json": ('{"name": "Ann"}', "JSON but not JSON-LD"),
    "a.jsonld": ('{"@id": "urn:a b", "urn:p": 1}', "not valid JSON-LD.*urn:a b"),
    "comment.jsonld": ('// mine\n{"@id": "urn:a"}', r"comment\.jsonld:1:1: not valid JSON-LD"),
    "page.owl": ("<!DOCTYPE html>\n<html><p>Not found<br></html>", "a web page"),
    "a.xml": ('<?xml version="1.0"?><rows><row/></rows>', "XML of <rows>"),
    "laughs.rdf": (rdf_xml('<ex:A ex:p="&e12;"/>', f"<!DOCTYPE r [{LAUGHS}]>"), "over 10 times as long"),
    "loop.rdf": (rdf_xml('<ex:A ex:p="&a;"/>', '<!DOCTYPE r [<!ENTITY a "&a;">]>'), "contains itself"),
    "outer.rdf": (rdf_xml("&a;", '<!DOCTYPE r [<!ENTITY a SYSTEM "part.xml">]>'), "names another file"),
    "cut.ttl.gz": (gzip.compress(TURTLE.encode())[:-20], "cut short"),
    "mixed.nt": ('<urn:a> <urn:b> "é" .\n'.encode() + b'<urn:a> <urn:b> "\xe9" .\n', r"mixed\.nt:2:.*UTF-8"),
    "a.csv": ("a,b\n1,2\n", "is a table"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_place_and_cause(write, name):
    content, message = BAD_FILES[name]
    with pytest.raises(InputError, match=message):
        loaded(write(name, content))


@pytest.mark.filterwarnings("ignore:ConjunctiveGraph is deprecated:DeprecationWarning")
def test_json_ld_keys_without_an_iri_are_left_out_and_named(write):
    text = """{"@context": {"name": "urn:name"}, "@id": "urn:a", "name": "Ann", "my note": "a: b",
        "extra": {"@id": "urn:b", "name": "Bob"}}"""
    with pytest.warns(SemkbWarning, match="left out: .*my note.*extra"):
        store = loaded(write("d.jsonld", text))
    assert isomorphic(store.to_rdflib(), rdflib.Graph().parse(data=text, format="json-ld"))


def test_a_mistyped_path_gets_the_near_miss(write):
    with pytest.raises(InputError, match=r"Did you mean 'people\.ttl'"):
        loaded(write("people.ttl", TURTLE).with_name("poeple.ttl"))


def test_text_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 2**20)
    with pytest.raises(InputError, match="Split it"):
        loaded(write("d.nt.gz", gzip.compress(b" " * 2**22)))


def test_nothing_is_fetched(write, turtle, server):
    with pytest.raises(InputError, match="does not fetch"):
        loaded(write("d.jsonld", f'{{"@context": "{server.url}", "@id": "urn:a"}}'))
    with pytest.raises(InputError, match="downloads nothing"):
        Store().load(server.url + "d.ttl")
    with pytest.warns(SemkbWarning, match=server.url):
        loaded(turtle("o.ttl", f":o owl:imports <{server.url}> ."))
    assert len(loaded(write("d.rdf", rdf_xml("<ex:A/>", f'<!DOCTYPE r SYSTEM "{server.url}">')))) == 1
    assert server.requests == []


@pytest.mark.parametrize("name", ["dump.nt", "dump.nq", "dump.ttl"])
def test_bad_lines_are_skipped_and_take_no_good_line_along(write, name):
    lines = [f'<urn:s{n}> <urn:p> "é{n}" .'.encode() for n in range(1200)]
    bad = {
        2: b'<urn:a> <urn:p> "open .',
        500: b"<urn:a> <urn:p> <urn:b>",
        501: b"<urn:a",
        1200: b'_:a <urn:p> "\xff" .',
    }
    path, store = write(name, b"\n".join(bad.get(n, line) for n, line in enumerate(lines, 1))), Store()
    with pytest.warns(SemkbWarning, match="Skipped 4 bad lines"):
        report = store.load(path, skip_bad_lines=True)
    assert [line.line for line in report.bad_lines] == list(bad)
    assert len(store) == 1196
    with pytest.raises(InputError):
        store.load(path)


def test_turtle_statements_are_never_skipped(turtle):
    with pytest.raises(InputError, match="only in N-Triples"):
        Store().load(turtle("d.ttl", ":a :b ; :c :d ."), skip_bad_lines=True)


@pytest.mark.filterwarnings("ignore::semkb.errors.SemkbWarning")
@pytest.mark.parametrize(
    ("name", "facts", "rules"),
    [
        ("family.swrl.owl", 840, 14),
        ("dl-safe.owl", 148, 4),
        ("pizza.owl", 2332, 0),
        ("wine.owl.gz", 6332, 0),
        ("people_ontology.ttl", 2397, 9),
        ("human_diseases.owl", None, 34),
        ("time-combined-swrl.owl", None, 15),
        ("time-points-combined-q.owl", 173, 5),
        ("ro.owl.gz", 11640, 25),
        ("ro-edit.ofn.gz", None, 21),
        ("sosa.ttl", 345, 0),
    ],
)
def test_real_ontologies(shared_data, name, facts, rules):
    store = loaded(shared_data / "ontologies" / name)
    assert len(store.query("SELECT ?rule { ?rule a swrl:Imp ; swrl:body ?b ; swrl:head ?h }")) == rules
    assert facts in (None, len(store))


def test_real_import_and_real_error(shared_data):
    folder = shared_data / "ontologies"
    both = rdflib.Graph().parse(folder / "ssn.ttl").parse(folder / "sosa.ttl")
    assert len(loaded(folder / "ssn.ttl")) == len(both)
    with pytest.raises(InputError, match=r"syntax_error\.ttl:2072:1: .*dot is expected"):
        loaded(folder / "people_ontology_syntax_error.ttl")
