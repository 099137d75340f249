import base64
import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from semkb import InputError, SemanticClassifier, evaluate, parse_rules, plots, write_report

ILL, COLUMN = '<script>document.title="run"</script> "ill" $x^$', "<img src=x onerror='document.title=1'> & fever"
RULES = parse_rules(f"""'<b>hot</b>': sick :- "{COLUMN}" >= 38, cough = yes.""").predicting({"sick": ILL})


@pytest.fixture(scope="module")
def patients():
    random = np.random.RandomState(0)
    table = pd.DataFrame(
        {
            COLUMN: random.normal(38, 1, 90).round(1),
            "cough": random.choice(["yes", "no"], 90),
            "age": random.randint(20, 80, 90),
        }
    )
    return table, np.where((table[COLUMN] >= 38) & (table["cough"] == "yes") | (random.rand(90) < 0.08), ILL, "well")


def pictures(page):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall('base64,([^"]+)', page)]


def test_a_browser_shows_labels_as_text_and_fetches_nothing(browser_page, patients, tmp_path):
    write_report(tmp_path / "r.html", SemanticClassifier(None, "tree", rules=RULES, select=2), *patients, folds=3)
    requests, errors = [], []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.on("console", lambda message: errors.append(message.text))
    browser_page.goto((tmp_path / "r.html").as_uri())

    assert browser_page.title() == "A model of the label" and not errors
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "r.html").as_uri()]
    assert browser_page.locator("script, b, img[onerror]").count() == 0
    assert ILL in browser_page.inner_text("#confusion") and "<b>hot</b>" in browser_page.inner_text("#audit")
    assert browser_page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 3
    assert browser_page.locator("#effects td:first-child").all_inner_texts() == ["rules", "selection"]


@pytest.mark.parametrize("learner", ["tree", "rules", "scorecard", "ksvm", "easvm", "kbann"])
def test_every_learner_is_drawn_with_its_labels(patients, tmp_path, learner):
    if learner == "kbann":
        pytest.importorskip("torch")
    write_report(tmp_path / "r.html", SemanticClassifier(None, learner, rules=RULES), *patients, folds=2)
    drawn = "".join(pictures((tmp_path / "r.html").read_text())[0].itertext())
    assert "hot" in drawn or "fever" in drawn
    assert "well" in drawn


def test_the_confusion_matrix_is_that_of_the_test_rows(semkb, patients, tmp_path):
    table = patients[0].assign(label=patients[1])
    table[:60].to_csv("train.csv", index=False)
    table[60:].to_csv("test.csv", index=False)
    semkb("train", "--table", "train.csv", "--target", "label", "--test", "test.csv", "--report", "r.html")
    predicted = SemanticClassifier(target="label").fit(table[:60]).predict(table[60:])
    shown = re.findall(r'<td class="(?:right|wrong|)">(\d+)', (tmp_path / "r.html").read_text())
    assert list(map(int, shown)) == confusion_matrix(table["label"][60:], predicted).ravel().tolist()


def test_leaks_features_and_unlinked_rows_are_listed(semkb, kb_of, tmp_path):
    kb_of(
        "".join(
            f':c{n} a :City ; rdfs:label "Town {n}" ; :coast {str(n % 2 == 0).lower()} ; :size {n % 2 * 50 + n} .'
            for n in range(30)
        )
    )
    rows = [(f"Town {n}", "ab"[n % 2]) for n in range(30)] + [("<i>Atlantis</i>", "a")]
    pd.DataFrame(rows, columns=["city", "kind"]).to_csv("t.csv", index=False)
    arguments = ["graph0.ttl", "--table", "t.csv", "--link", "city", "--target", "kind", "--folds", "2"]
    semkb("evaluate", *arguments, "--step", "mining", "--size", "6", "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "Check this first" in page and "<strong>coast</strong>: its values are a copy" in page
    assert (
        "&lt;i&gt;Atlantis&lt;/i&gt;" in page and "SELECT ?entity" in page and "&lt;http://example.org/size&gt;" in page
    )
    assert "training rows" in "".join(pictures(page)[-1].itertext())


def test_plots_draw_on_given_axes_and_refuse_the_wrong_model(patients):
    model, axes = SemanticClassifier(None, "tree").fit(*patients), Figure().subplots()
    assert plots.plot_tree(model, axes) is axes
    assert sum(text.get_text().endswith("?") for text in axes.texts) == model.n_tests_ > 0
    with pytest.raises(InputError, match="plot_tree"):
        plots.plot_network(model)
    with pytest.raises(InputError, match="select"):
        plots.plot_feature_graph(model)
    with pytest.raises(InputError, match="sizes"):
        plots.plot_learning_curve(evaluate(model, *patients, steps=[], folds=2))
