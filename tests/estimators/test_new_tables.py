import warnings

import pandas as pd
import pytest

from semkb import InputError, KnowledgeBase, SemanticClassifier, SemkbWarning, load_model
from semkb.estimators.predictions import prediction_table
from semkb.learners.registry import LEARNERS
from semkb.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning", "ignore:Check this first")

COMMAS = ["1,5", "2,25"], ["7,5", "8,25"]
DAYS = ["13/01/2024", "20/02/2024"], ["13/11/2024", "20/12/2024"]
REGIONS = ["EU", "AS"], ["NA"]


@pytest.fixture
def write(tmp_path):
    def write(text, name="new.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def training_text(low, high):
    rows = [f'"{cell}",1,{label}\n' for cells, label in ((low, "low"), (high, "high")) for cell in cells]
    return "x,k,y\n" + "".join(rows) * 15


@pytest.fixture
def trained(write, tmp_path):
    def trained(low, high, **options):
        table = read_table(write(training_text(low, high), "train.csv"), **options)
        SemanticClassifier(None, "tree", target="y", keep="x").fit(table).save(tmp_path / "m.semkb")
        return load_model(tmp_path / "m.semkb")

    return trained


@pytest.mark.parametrize(
    ("training", "low", "high"),
    [
        (COMMAS, "1,250", "1.250"),
        ((["1.5", "2.25"], ["7.5", "8.25"]), "1.250", "1,250"),
        (DAYS, "12/01/2024", "01/12/2024"),
        ((["01/13/2024", "02/20/2024"], ["11/13/2024", "12/20/2024"]), "01/12/2024", "12/01/2024"),
        (REGIONS, "eu", "NA"),
        ((["no"], ["yes"]), "FALSE", "true"),
        ((["No", "maybe"], ["Yes"]), "0", "y"),
        ((["false"], ["true"]), "No", "yes"),
        ((["0"], ["1"]), "no", "TRUE"),
        ((["1.1", "V2"], ["1.10"]), "1.1", "1.10"),
        ((["a", "b"], ["none", "-"]), "a", "none"),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_one_row_is_read_as_training_read_it(trained, write, training, low, high, separator):
    model = trained(*training)
    for cell, label in ((low, "low"), (high, "high")):
        path = write(f'x{separator}k\n"{cell}"{separator}1\n')
        assert model.predict(read_table(path, like=model)).tolist() == [label]


@pytest.mark.parametrize(("training", "cell", "label"), [(COMMAS, "1,250", "low"), (REGIONS, "NA", "high")])
def test_the_model_corrects_what_the_reader_had_to_guess(trained, write, training, cell, label):
    model = trained(*training)
    with warnings.catch_warnings(action="ignore"):
        table = read_table(write(f'x,k\n"{cell}",1\n'))
    assert model.predict(table).tolist() == [label]


@pytest.mark.parametrize(("training", "cells"), [(COMMAS, ["1,250", "1.250"]), (DAYS, ["12/01/2024", "01/12/2024"])])
def test_text_in_a_dataframe_is_read_as_in_training(trained, training, cells):
    assert trained(*training).predict(pd.DataFrame({"x": cells})).tolist() == ["low", "high"]


def test_a_file_that_shows_its_own_convention_is_read_by_it(trained, write):
    model = trained(*COMMAS)
    assert read_table(write("x,k\n1.250,1\n2.5,1\n"), like=model)["x"].tolist() == [1.25, 2.5]
    assert read_table(write("x,k\n1.250,1\n"), like=model, decimal=".")["x"].tolist() == [1.25]


def test_a_lone_column_keeps_its_decimal_commas(trained, write):
    assert read_table(write("x\n1,250\n7,5\n"), like=trained(*COMMAS))["x"].tolist() == [1.25, 7.5]


def test_the_gaps_of_training_are_gaps_later(trained, write):
    model = trained(["1", "2"], ["7", "-999"], missing=["-999"])
    tables = read_table(write("x,k\n-999,1\n"), like=model), pd.DataFrame({"x": [-999]})
    assert [model.predict(table)[0] for table in tables] == ["high", "high"]


def test_a_stored_dataset_and_a_bare_learner_remember_the_reading(write):
    kb = KnowledgeBase()
    kb.add_dataset(write(training_text(*COMMAS)), "cases", target="y")
    model = LEARNERS["tree"]().fit(*kb.dataset("cases"))
    assert read_table(write('x,when\n"1,250",01/02/2024\n'), like=model).iloc[0].tolist() == [1.25, "01/02/2024"]


def test_a_new_category_is_reported(trained):
    with pytest.warns(SemkbWarning, match="'x' has values that no training row has, in 2 rows: 'no'"):
        trained(["M"], ["F"]).predict(pd.DataFrame({"x": ["no", "no", "f", "?", None]}))


def test_yes_is_no_number_in_a_column_of_measurements(trained, write):
    model = trained(*COMMAS)
    with pytest.raises(InputError, match="row 3: 'yes' is not a number"):
        model.predict(read_table(write("x,k\n1,1\n,\nyes,1\n"), like=model))


def test_rows_keep_their_numbers(trained, write):
    model, table = trained(["no"], ["yes"]), read_table(write('x,k\n\nyes,"two\nlines"\n,\n\nno,a\nno,b\n'))
    assert prediction_table(model, table, False)["row"].tolist() == [2, 5, 6]
    assert prediction_table(model, table[1:], False, start=1)["row"].tolist() == [5, 6]


def test_the_commands_follow_the_training_file(semkb, write):
    write(training_text(*DAYS), "train.csv")
    write("x,k,y\n12/01/2024,1,LOW\n,,\n01/12/2024,1,High\n")
    trained = semkb("train", "--table", "train.csv", "--target", "y", "--test", "new.csv", "-o", "m.semkb")
    assert "Accuracy 100.0%" in trained.out
    lines = semkb("predict", "m.semkb", "--table", "new.csv").out.split()
    assert [line.split(",")[:2] for line in lines[1:]] == [["1", "low"], ["3", "high"]]
    assert "high" in semkb("explain", "m.semkb", "--table", "new.csv", "--row", "3").out.splitlines()[0]
    assert "is empty" in semkb("explain", "m.semkb", "--table", "new.csv", "--row", "2", status=1).err
