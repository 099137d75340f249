"""The tables with expert rules that the benchmarks share. See `tasks.py` for where they are read from."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from tasks import DATA

from semkb import RuleSet, read_rules, read_table
from semkb.resources import shipped

ONTOLOGIES = shipped("ontologies")
PIMA_COLUMNS = ["pregnancies", "glucose", "pressure", "skin", "insulin", "bmi", "pedigree", "age", "class"]


def _shipped(name: str) -> RuleSet:
    return read_rules(ONTOLOGIES / f"{name}.rules").mapped(ONTOLOGIES / f"{name}.toml")


def _by_position(file: str, name: str) -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    """A column for each base, so that learners without rules see the same table."""
    table, rules = read_table(DATA / name / file, header=["class", "name", "sequence"]), _shipped(name)
    table = table[table["sequence"].str.fullmatch("[ACGTacgt]+")]
    bases = pd.DataFrame(map(list, table["sequence"]), columns=rules.mapping.of("sequence").position_names())
    return bases, table["class"].to_numpy(object), rules.mapped({"labels": dict(rules.mapping.labels)})


@cache
def splice() -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    """The 3,175 rows without ambiguous bases."""
    return _by_position("splice.data.gz", "splice")


@cache
def promoters() -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    return _by_position("promoters.data", "promoters")


@cache
def pima() -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    table, rules = read_table(DATA / "pima" / "pima-indians-diabetes.csv", header=PIMA_COLUMNS), _shipped("pima")
    for column in rules.mapping.columns:
        table[column.column] = table[column.column].replace(0, np.nan)
    return table.drop(columns="class"), table["class"].to_numpy(), rules


@cache
def wpbc() -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    """The 110 complete rows that recurred within 60 months, or were followed for longer."""
    header = ["id", "outcome", "time", *(f"nucleus_{n}" for n in range(1, 31)), "tumour_size", "lymph_nodes"]
    table = read_table(DATA / "wpbc" / "wpbc.data", header=header)
    table["lymph_nodes"] = pd.to_numeric(table["lymph_nodes"], errors="coerce")
    table = table[(table["outcome"] == "R") | (table["time"] > 60)].dropna().reset_index(drop=True)
    return table.iloc[:, 3:], np.where(table["time"] > 60, "N", "R").astype(object), _shipped("wpbc")


@cache
def migbase() -> tuple[pd.DataFrame, np.ndarray, RuleSet]:
    """The 539 distinct rows."""
    table = read_table(DATA / "headache" / "migbase.csv").drop_duplicates().reset_index(drop=True)
    rules = read_rules(ONTOLOGIES / "headache.ttl", ONTOLOGIES / "ichd.ttl").mapped(ONTOLOGIES / "migbase.toml")
    return table.drop(columns="CLASS"), table["CLASS"].to_numpy(object), rules


def draw(labels: np.ndarray, n_train: int, seed: int, n_test: int = 1000) -> list[np.ndarray]:
    """Stratified training rows, and others to test on."""
    n_test = min(n_test, len(labels) - n_train)
    return train_test_split(
        np.arange(len(labels)), train_size=n_train, test_size=n_test, stratify=labels, random_state=seed
    )
