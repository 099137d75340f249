"""What a released version saved must open whole. Never remake or remove an archive here."""

import inspect
import json
import re
import shutil
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

import freeze_all_types as zoo
import freeze_terms
import numpy as np
import pytest
from freeze import LEARNERS, PEOPLE, store_answers

from semkb import KnowledgeBase, load_model
from semkb.estimators.classifier import SAVED_ATTRIBUTES
from semkb.features.feature import Feature
from semkb.models.fitted import Model
from semkb.rules.theory import Theory


@pytest.fixture(params=["format-1.zip"])
def saved(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(request.param), tmp_path)
    with KnowledgeBase(tmp_path / "pets.kb") as kb:
        yield tmp_path, kb, json.loads((tmp_path / "answers.json").read_text())


def test_the_store_answers_as_it_did_and_can_be_changed(saved):
    _, kb, answers = saved
    assert store_answers(kb) == answers["store"]
    kb.remove("visits")
    assert 0 < len(kb) < answers["store"]["facts"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_model_predicts_as_it_did(saved, learner):
    folder, kb, answers = saved
    model = load_model(folder / f"{learner}.semkb", kb)
    np.testing.assert_allclose(model.predict_proba(PEOPLE), answers["models"][learner], atol=1e-9)


@pytest.fixture(params=["format-1-all-types.zip"])
def saved_zoo(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(request.param), tmp_path)
    with KnowledgeBase(tmp_path / "zoo.kb") as kb:
        yield tmp_path, kb, json.loads((tmp_path / "answers.json").read_text())


def test_datasets_relations_links_edits_and_stored_models_are_as_they_were(saved_zoo):
    _, kb, answers = saved_zoo
    assert zoo.store_answers(kb) == answers["store"]


@pytest.mark.parametrize("name", zoo.MODELS)
def test_a_model_of_any_type_predicts_as_it_did_and_can_be_saved_again(saved_zoo, name):
    folder, kb, answers = saved_zoo
    load_model(folder / f"{name}.semkb", kb).save(folder / "again.semkb")
    for file in (f"{name}.semkb", "again.semkb"):
        chances = load_model(folder / file, kb).predict_proba(zoo.rows_for(name))
        np.testing.assert_allclose(chances, answers["models"][name], atol=1e-9)


@pytest.mark.parametrize("name", zoo.EXPORTED)
def test_exported_rules_hold_where_they_did(saved_zoo, name, tmp_path):
    folder, saved, answers = saved_zoo
    # The recorded answers are those of rules that do not follow equivalent properties.
    facts = [line for line in saved.triples().splitlines() if b"#equivalentProperty>" not in line]
    (tmp_path / "facts.nt").write_bytes(b"\n".join(facts))
    (kb := KnowledgeBase()).load(tmp_path / "facts.nt")
    np.testing.assert_equal(zoo.rule_answers(folder / f"{name}.rules", kb), answers["rules"][name])


def test_a_model_of_terms_and_shares_predicts_as_it_did(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2-terms.zip"), tmp_path)
    (kb := KnowledgeBase()).load(tmp_path / "cases.ttl")
    chances = load_model(tmp_path / "terms.semkb", kb).predict_proba(freeze_terms.CASES)
    np.testing.assert_allclose(chances, json.loads((tmp_path / "answers.json").read_text()), atol=1e-9)


def test_every_type_that_a_model_file_can_hold_is_in_an_archive():
    types, waiting = set(), [Model, Theory, *SAVED_ATTRIBUTES.values()]
    for annotation in waiting:
        if not is_dataclass(annotation):
            waiting += get_args(annotation)
        elif annotation not in types:
            types.add(annotation)
            hints = get_type_hints(annotation)
            waiting += [hints[field.name] for field in fields(annotation) if field.init] + annotation.__subclasses__()
    archived = set()
    for path in Path(__file__).parent.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            models = (archive.read(name).decode() for name in archive.namelist() if name.endswith(".semkb"))
            archived.update(*(re.findall(r'"type": "(\w+)"', text) for text in models))
    saved = {each.__name__ for each in types if each is not Feature and not inspect.isabstract(each)}
    assert len(saved) >= 51 and saved <= archived
