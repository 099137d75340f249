"""What a released version saved must open whole. Never remake or remove an archive here."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from freeze import LEARNERS, PEOPLE, store_answers

from semkb import KnowledgeBase, load_model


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
