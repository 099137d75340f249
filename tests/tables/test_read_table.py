import csv
import datetime
import gzip
import io
import random
import warnings

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from semkb.errors import InputError, SemkbWarning
from semkb.tables import read_lines, read_table

pytestmark = pytest.mark.filterwarnings("error::semkb.errors.SemkbWarning")

CLEAN = """name,zip,visit,weight,visits,smoker
Zoë Müller,01234,2024-01-25,70.5,1200,yes
"Noël, Ann",12345,2024-02-03,,3,no
José,00501,2024-03-14,1064.25,7,no
"""
EXPECTED = pd.DataFrame(
    {
        "name": ["Zoë Müller", "Noël, Ann", "José"],
        "zip": ["01234", "12345", "00501"],
        "visit": pd.to_datetime(["2024-01-25", "2024-02-03", "2024-03-14"]).as_unit("us"),
        "weight": [70.5, None, 1064.25],
        "visits": [1200, 3, 7],
        "smoker": ["yes", "no", "no"],
    }
)
EUROPEAN = """name;zip;visit;weight;visits;smoker;
Zoë Müller ;01234;25.01.2024;70,5;1.200;yes;
Noël, Ann;12345;03.02.2024;n/a;3;no;
;;;;;;
José; 00501;14.03.2024;1.064,25;7;no;
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le")),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("ë", "e\u0308").replace(" M", "\xa0M"),
        CLEAN.replace("2024-01-25", "25 Jan 2024").replace("2024-02-03", '"February 3, 2024"'),
        CLEAN.replace("2024-01-25", "1/25/24").replace("2024-02-03", "2/3/2024"),
        CLEAN.replace("1200", '"1,200"'),
    ],
    ids=range(12),
)
def test_spellings_of_one_table(read, content):
    assert_frame_equal(read(content), EXPECTED)


def test_compressed_and_parquet(read):
    assert_frame_equal(read(gzip.compress(CLEAN.encode()), "table.CSV.GZ"), EXPECTED)
    assert_frame_equal(read(EXPECTED.set_index("name").to_parquet(), "table.parquet"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("Clinic report, 2024\n\n" + CLEAN, "table.csv:3: the table starts here"),
        ("# Exported: today\n# By: us\n" + EUROPEAN, "table.csv:3: the table starts here"),
        ("Person,,Visit,,,\n" + CLEAN, "'Person Visit'"),
        (CLEAN.encode("latin-1"), "read as Latin-1"),
        (CLEAN + "Total,,,1134.75,1210,\n", "table.csv:5: left out this row"),
        (CLEAN.replace("smoker\n", "smoker\n,,,-,-,\n"), "table.csv:2: .* only dashes"),
    ],
    ids=range(6),
)
def test_guesses_are_reported(read, content, warning):
    with pytest.warns(SemkbWarning, match=warning):
        assert_frame_equal(read(content), EXPECTED)


def test_workbook_with_notes_title_and_margin(read):
    rows = [[None, *cells(row)] for row in EXPECTED.itertuples(index=False)]
    content = workbook(Notes=[["note"], ["hello"]], Data=[["Report"], [], [None, *EXPECTED], *rows])
    with pytest.warns(SemkbWarning) as caught:
        assert_frame_equal(read(content, "table.xlsx"), EXPECTED)
    assert "'Data', not 'Notes'" in str(caught[0].message)
    assert cells(read(content, "table.xlsx", sheet="Notes")["note"]) == ["hello"]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(content, "table.xlsx", sheet="data")


def test_typed_cells_of_a_workbook_are_never_reread(read):
    content = workbook(Data=[["real", "typed", "day"], [1.234, "2,5", datetime.date(2024, 1, 2)]])
    assert read(content, "table.xlsx").iloc[0].tolist() == [1.234, 2.5, pd.Timestamp(2024, 1, 2)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["None", "mild", "-", "?"], ["None", "mild", "-", None]),
        (["NA", "NL", ""], ["NA", "NL", None]),
        (["1", "NA", "-", "#DIV/0!"], [1, None, None, None]),
        (["T", "F"], ["T", "F"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["true", "false", "unknown"], ["true", "false", "unknown"]),
        (["9007199254740993", ""], [9007199254740993, None]),
        (["123456789012345678901234", "1"], ["123456789012345678901234", "1"]),
        (["1-14", "2-4", "<1"], ["1-14", "2-4", "<1"]),
        (['"two\n\nlines"', '5" nail'], ["two\n\nlines", '5" nail']),
        (["2024-01-01T01:00+01:00", "2024-01-01 00:00:00Z"], [pd.Timestamp("2024-01-01", tz="UTC")] * 2),
        (
            ["13/01/2024 1:30 PM", "01/02/2024"],
            [pd.Timestamp("2024-01-13 13:30"), pd.Timestamp("2024-02-01")],
        ),
    ],
)
def test_cells(read, written, expected):
    found = cells(read("n,x\n" + "".join(f"1,{cell}\n" for cell in written))["x"])
    assert found == expected


@pytest.mark.parametrize(
    ("written", "warning", "expected"),
    [
        ("a\nNA", "table.csv:3: 'NA' in column 'x' is read as a gap", ["a", None]),
        ("1\nNone", "table.csv:3: 'None' in column 'x' is read as a gap", [1, None]),
        ("1\n2\n3\nabout 4", "table.csv:5: 'about 4' .* not a number", ["1", "2", "3", "about 4"]),
        ("2024-02-30\n2024-02-03", "table.csv:2: .* no real date", ["2024-02-30", "2024-02-03"]),
    ],
)
def test_doubtful_cells_are_reported(read, written, warning, expected):
    with pytest.warns(SemkbWarning, match=warning):
        assert cells(read("x\n" + written)["x"]) == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("x\n01/01/2024\n01/02/2024", "csv:3: '01/02/2024'", {"day_first": True}, pd.Timestamp(2024, 2, 1)),
        ("n;x\n1;1,234", "csv:2: '1,234' .*decimal=", {"decimal": ","}, 1.234),
        ("n;x\n1;1.234", "csv:2: '1.234' .*decimal=", {"decimal": ","}, 1234),
        ("x\nOslo\nParis, Texas", "csv:3: .*separator=", {"separator": ";"}, "Paris, Texas"),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, content, message, options, expected):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **options)["x"].iloc[-1] == expected


def test_another_code_page(read):
    assert cells(read("x\nМосква".encode("cp1251"), encoding="cp1251")["x"]) == ["Москва"]  # noqa: RUF001


def test_missing_replaces_the_usual_markers(read):
    assert cells(read("x\nNA\n?\n-999\na", missing=["-999"])["x"]) == ["NA", "?", None, "a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b,c\n1,"x\ny",3\n4,5\n6,7,8\n', "table.csv:4: this row has 2 cells, but line 1 has 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n8,9,0\n", "table.csv:3: this row has 4 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "table.csv:2: this row has 3 cells"),
        ('a,b\n1,"open\n2,x\n3,y\n', "table.csv:2: a quoted cell is not closed"),
        ("a,b\n1,2\na,b\n3,4\n", "table.csv:3: this line repeats the header"),
        ("a,b\nkg,cm\n1,2\n3,4\n5,6\n", "table.csv:2: .* units"),
        (" \n", "it is empty"),
        (b"PK\x03\x04 cut off", "cannot be read as a workbook"),
    ],
)
def test_broken_tables(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_unreadable_files(read, tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"table\.csv\.gz: cannot be read"):
        read(gzip.compress(CLEAN.encode())[:-9], "table.csv.gz")


@pytest.mark.parametrize(
    "content",
    ["1,2,3\n4,5,6\n", "1,5;2,5\n3,5;4,5\n", "urn:a\nurn:b\n", "cat,,,\ndog,1,2,3\n", "007,a\n12,b\n"],
)
def test_a_first_row_of_data_is_kept(read, content):
    with pytest.warns(SemkbWarning, match="first row looks like data"):
        guessed = read(content)
    assert guessed.shape == (2, content.split("\n")[0].count(";" if ";" in content else ",") + 1)
    assert_frame_equal(guessed, read(content, header=False))


@pytest.mark.parametrize(
    ("content", "options", "names"),
    [
        ("country,2019,2020\nChad,1,2\nPeru,3,4", {}, ["country", "2019", "2020"]),
        ("0,1,2\n0.5,1.5,2.5", {}, ["0", "1", "2"]),
        ("class,-2,-1\nEI,A,C\nIE,G,T", {}, ["class", "-2", "-1"]),
        (",a,empty\n0,x,\n1,y,", {}, ["column1", "a", "empty"]),
        ("1,2\n3,4", {"header": ["a", "b"]}, ["a", "b"]),
        ("x,y,z\na,b\n1,2", {"skip": 1}, ["a", "b"]),
        ("a,b\n", {}, ["a", "b"]),
    ],
)
def test_headers(read, content, options, names):
    assert list(read(content, **options)) == names


def test_repeated_names_are_numbered(read):
    with pytest.warns(SemkbWarning, match="now 'a_3'"):
        assert read("a,a,a_2\n1,2,3").iloc[0].to_dict() == {"a": 1, "a_3": 2, "a_2": 3}


def test_quotation_marks_in_plain_tsv_are_text(read):
    assert cells(read('n\tx\n1\t"Big" Ben\n2\tb\n', "table.tsv")["x"]) == ['"Big" Ben', "b"]


@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_csv_module_writes_is_read_back(read, seed):
    rng = random.Random(seed)
    separator, rows = rng.choice(",;\t|"), rng.randint(1, 12)
    words = [
        "red",
        "a, b, c",
        "x;y",
        "a|b",
        'say "hi"',
        "it's",
        "two\nlines",
        "#1",
        "é€",
        "漢字",
        "64 ℃",
        "a\\b",
    ]
    makers = [lambda: rng.choice(words), lambda: rng.randint(-99, 99), lambda: rng.randint(1, 999) / 4 + 0.01]
    columns = {
        f"field {at}": [make() for _ in range(rows)] for at, make in enumerate(rng.choices(makers, k=rng.randint(2, 5)))
    }
    comma = separator == ";"
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow([str(c).replace(".", ",") if comma and isinstance(c, float) else c for c in row])
    assert_frame_equal(read(text.getvalue().encode(rng.choice(["utf-8", "utf-16"]))), pd.DataFrame(columns))


def test_read_lines(tmp_path):
    path = tmp_path / "pos.txt"
    path.write_bytes('# examples\r\n urn:a#1 \r\n\r\n"urn:é"\r\nurn:a#1'.encode("utf-8-sig"))
    assert read_lines(path) == ["urn:a#1", "urn:é", "urn:a#1"]


def test_every_public_table_is_read_as_pandas_reads_it(shared_data):
    paths = [path for kind in ("csv", "tsv", "data", "data.gz") for path in shared_data.glob(f"*/*.{kind}")]
    assert len(paths) > 10
    for path in paths:
        named = path.suffix == ".tsv" or path.stem == "migbase" or path.parent.name in ("berka", "f1", "hpo")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(path)
        assert len(caught) == (not named)
        expected = pd.read_csv(
            path,
            sep="\t" if path.suffix == ".tsv" else ",",
            header=0 if named else None,
            keep_default_na=False,
            na_values=["", "?"],
            parse_dates=["date"] if path.parent.name in ("berka", "f1") else False,
        ).map(lambda cell: cell.strip() if isinstance(cell, str) else cell)
        assert not named or list(table) == list(expected)
        assert [cells(table[name]) for name in table] == [cells(expected[name]) for name in expected], path
