import json

EX = "http://example.org/"
GRAPH = f"""@prefix : <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Flu rdfs:label "influenza" . :p0 :page "{EX}home/page" .
""" + "".join(
    f":p{n} a :Person ; :heat {36 + n % 2 * 3} ; :has :{'Flu' if n % 2 else 'Nothing'} .\n" for n in range(12)
)


def test_aligned_tables_show_names_and_the_others_iris(semkb, tmp_path):
    (tmp_path / "g.ttl").write_text(GRAPH)
    query = ["query", "g.ttl", "SELECT ?o { { :p1 :has ?o } UNION { :p0 :page ?o } } ORDER BY ?o"]
    assert semkb(*query, "--format", "table").out.split()[2:] == ["influenza", f"{EX}home/page"]
    assert f"{EX}Flu" in semkb(*query).out
    semkb("train", "g.ttl", "--target", ":has", "--learner", "tree", "--folds", "2", "-o", "m.semkb")
    predict = ["predict", "m.semkb", "g.ttl", "--entities", ":p1"]
    heading, _, row = map(str.split, semkb(*predict, "--format", "table").out.splitlines())
    assert (heading, row[:2]) == (["entity", "prediction", "confidence"], ["p1", "influenza"])
    assert json.loads(semkb(*predict, "--json").out)[0]["prediction"] == f"{EX}Flu"
