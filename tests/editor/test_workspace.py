import pandas as pd
import pytest

from semkb import InputError, KnowledgeBase, SemanticClassifier
from semkb.editor.targets import likely_targets
from semkb.editor.workspace import Task, Workspace
from semkb.estimators.examples import with_labels
from semkb.graph.index import GraphIndex
from semkb.rules.conditions import Compare
from semkb.selection.relations import DEPENDS, INDEPENDENT, Relation, stored_relations

EX = "http://example.org/"


def opened(path, **options):
    kb = KnowledgeBase(path)
    X, y = with_labels(kb, None, [":illness"], None)
    task = Task(X, y, lambda: SemanticClassifier(kb, "tree", target=":illness", **options), 2)
    workspace = Workspace(kb, [], lambda _: task)
    workspace.choose(None)
    return workspace


def entry(workspace, title):
    return next(each for each in workspace.book.entries if each.title == title)


def feature(workspace, start):
    return next(name for name in workspace.board.ranks if name.startswith(start))


def covered(path, name):
    """What a rule covers, by a reader of the store that knows nothing of the editor."""
    kb = KnowledgeBase(path)
    audit = kb.rules().audit(*with_labels(kb, None, [":illness"], None), kb, target=":illness")
    return dict(zip(audit.rules["rule"], audit.rules["covers"], strict=True)).get(name)


def test_targets_are_offered_and_a_dataset_comes_first(clinic):
    kb = KnowledgeBase(clinic)
    assert likely_targets(kb, None, "en")[0].options == {"target": [EX + "illness"]}
    table = pd.DataFrame({"x": range(12), "y": ["a", "b"] * 6})
    assert [choice.title for choice in likely_targets(kb, table, "en")] == ["y"]
    kb.add_dataset(table, "pairs", target="y")
    assert [choice.options for choice in likely_targets(kb, None, "en")] == [{"dataset": "pairs"}]


def test_the_first_model_is_that_of_train(clinic):
    workspace = opened(clinic)
    assert str(workspace.train().report.model) == str(workspace.task.new_model().fit())
    assert (workspace.cases[-1].name, workspace.cases[-1].label) == ("new", None)


def test_a_relation_reranks_and_reaches_later_training(clinic):
    workspace = opened(clinic)
    workspace.train()
    workspace.configure(blend=False, keep=2)
    board, shoe = workspace.board, feature(workspace, "shoe")
    before = dict(board.ranks)
    workspace.apply(board.relating(board.target, DEPENDS, shoe))
    assert board.ranks[shoe] <= 2 < before[shoe] and workspace.is_outdated
    assert stored_relations(KnowledgeBase(clinic)) == [Relation(":illness", DEPENDS, shoe)]
    assert shoe in workspace.train().report.model.selector_.ranking_["feature"].head(2).tolist()
    workspace.apply(board.relating(shoe, INDEPENDENT, board.target))
    assert stored_relations(KnowledgeBase(clinic)) == [Relation(":illness", INDEPENDENT, shoe)]
    assert workspace.board.ranks[shoe] == len(before)
    workspace.undo(2)
    assert workspace.board.ranks == before


def test_a_relation_from_the_rules_is_cancelled_and_restored(clinic):
    workspace = opened(clinic)
    workspace.train()
    board = workspace.board

    def tie():
        return next(each for each in board.ties if each.other == "rule feverish")

    workspace.apply(board.removing(tie()))
    assert "rule feverish" not in board.routes
    workspace.apply(board.removing(tie()))
    assert "rule feverish" in board.routes and tie().origin == "rules"


def test_rules_are_changed_switched_and_restored_for_every_reader(clinic, patients):
    workspace, original = opened(clinic), str(KnowledgeBase(clinic).rules())
    n_feverish, n_hot = sum(each["fever"] for each in patients), sum(each["temperature"] >= 39 for each in patients)
    edit, _, verdict = workspace.book.writing(entry(workspace, "feverish"), "feverish", "flu :- temperature >= 39.")
    assert verdict.covers == n_hot and covered(clinic, "feverish") == n_feverish
    workspace.apply(edit)
    assert covered(clinic, "feverish") == n_hot
    workspace.apply(workspace.book.switching(entry(workspace, "feverish")))
    assert covered(clinic, "feverish") is None
    workspace.apply(workspace.book.deleting(entry(workspace, "feverish")))
    assert covered(clinic, "feverish") == n_feverish
    workspace.apply(workspace.book.switching(entry(workspace, "cool")))
    assert covered(clinic, "cool") == sum(each["temperature"] < 37 for each in patients)

    definition = entry(workspace, "definition of Feverish")
    text = "@axiom (:temperature some xsd:decimal[>= 39])(?p) -> :Feverish(?p)"
    edit, words, verdict = workspace.book.writing(definition, "", text)
    assert words == "If temperature: at least 39, then Feverish"
    assert f"“feverish” would apply to {n_hot} cases instead of {n_feverish}" in verdict.remarks[-1]
    workspace.apply(edit)
    assert covered(clinic, "feverish") == n_hot and entry(workspace, "definition of Feverish").replaces

    restarted = opened(clinic)
    restarted.undo(5)
    assert str(KnowledgeBase(clinic).rules()) == original
    assert "editor" not in [source.name for source in KnowledgeBase(clinic).sources()]
    restarted.redo()
    assert covered(clinic, "feverish") == n_hot


def test_a_switched_off_rule_infers_nothing(clinic):
    with KnowledgeBase(clinic) as kb:
        kb.reason()
    workspace, query = opened(clinic), "ASK { GRAPH semkb:inferred { ?who :illness :flu } }"
    assert workspace.kb.query(query)
    workspace.apply(workspace.book.switching(entry(workspace, "feverish")))
    assert not workspace.kb.query(query)


def test_picked_conditions_mean_what_the_features_do(clinic, patients):
    workspace = opened(clinic)
    workspace.train()
    hot = Compare(workspace.board.features[feature(workspace, "temperature")], ">=", 38.0)
    book, n_hot = workspace.book, sum(each["temperature"] >= 38 for each in patients)
    workspace.apply(book.writing(None, "hot", book.drafted(hot, EX + "flu", ":illness"))[0])
    assert covered(clinic, "hot") == n_hot
    book, old = workspace.book, entry(workspace, "feverish")
    workspace.apply(book.writing(old, "both", book.narrowed(old, hot))[0])
    assert covered(clinic, "both") == sum(each["temperature"] >= 38 and each["fever"] for each in patients)
    assert {rule.name for rule in workspace.train().report.model.theory_.rules} >= {"hot", "both"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x", "flu :- temprature > 3.", "Did you mean"),
        ("x", "flu :- (", "The rule"),
        ("x", "", "one rule"),
        ("x", "a :- not(a).", "negation"),
        ("feverish", "flu :- temperature > 3.", "Another rule"),
        ("x", ":Feverish(?p) -> :illness(?p, :flu)", "says the same"),
    ],
)
def test_a_faulty_rule_is_refused(clinic, name, text, message):
    with pytest.raises(InputError, match=message):
        opened(clinic).book.writing(None, name, text)


def test_two_editors_lose_no_edit(clinic):
    one, other = opened(clinic), opened(clinic)
    one.apply(one.book.switching(entry(one, "feverish")))
    edit = other.book.writing(None, "hot", "flu :- temperature > 39.")[0]
    with pytest.raises(InputError, match="Another editor"):
        other.apply(edit)
    other.refresh()
    assert not entry(other, "feverish").clause.enabled


@pytest.mark.parametrize(
    ("arguments", "message"), [(["clinic.ttl"], "store folder"), (["clinic.kb", "--rules", "x"], "semkb load")]
)
def test_serve_says_what_it_needs(clinic, semkb, arguments, message):
    pytest.importorskip("nicegui")
    assert message in semkb("serve", *arguments, status=1).err


def test_edits_keep_the_graph_index_and_audit_as_a_new_reader_does(clinic, monkeypatch):
    workspace, built = opened(clinic), []
    build = GraphIndex.__init__

    def agrees(name):
        n_built, mine = len(built), workspace.book.audit.rules.set_index("rule")["covers"].get(name)
        assert mine == covered(clinic, name)
        del built[n_built:]
        return mine

    monkeypatch.setattr(GraphIndex, "__init__", lambda index, facts: built.append(build(index, facts)))
    workspace.apply(workspace.book.writing(None, "hot", "(:temperature some xsd:decimal[>= 39])(?p) -> :Hot(?p)")[0])
    workspace.apply(workspace.book.writing(None, "ill", ":Hot(?p) -> :illness(?p, :flu)")[0])
    assert agrees("ill") > 0
    workspace.apply(workspace.book.switching(entry(workspace, "hot")))
    agrees("ill")
    workspace.undo(3)
    assert agrees("feverish") > 0 and not built

    with KnowledgeBase(clinic) as other:
        other.put("more", f"<{EX}p00> <{EX}symptom> <{EX}fever> .\n<{EX}p01> <{EX}symptom> <{EX}fever> .".encode())
    workspace.redo()
    assert agrees("feverish") > 0 and built
