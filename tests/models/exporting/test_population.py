from semkb import KnowledgeBase, SemanticClassifier


def test_the_query_keeps_to_the_domain_of_the_target(tmp_path):
    lines = ["@prefix : <http://example.org/> . :label <http://www.w3.org/2000/01/rdf-schema#domain> :Patient ."]
    lines += [f':p{n} a :Patient ; :takes :drug{n % 2} ; :label "{"ab"[n % 2]}" .' for n in range(20)]
    (tmp_path / "graph.ttl").write_text("\n".join([*lines, ":new a :Patient ; :takes :drug0 ."]))
    kb = KnowledgeBase()
    kb.load(tmp_path / "graph.ttl")
    answered = kb.query(SemanticClassifier(kb, "tree", target=":label").fit().to_sparql())["entity"]
    assert set(answered) == {"http://example.org/new", *(f"http://example.org/p{n}" for n in range(20))}
