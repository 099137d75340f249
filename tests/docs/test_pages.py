"""Checks the links between the pages, and that the reference is whole."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
import typer

import semkb as package
from semkb.cli.app import app

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([\w-]+))?\)", path.read_text(encoding="utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_type_checkers_see_every_public_name():
    declared = re.findall(r"from (\S+) import \w+ as (\w+)", page("semkb/__init__.py"))
    assert sorted(name for _, name in declared) == package.__all__
    assert all(getattr(import_module(module), name) is getattr(package, name) for module, name in declared)


@pytest.mark.parametrize("name", package.__all__)
def test_public_signatures_can_be_inspected(name):
    """An annotation raises a NameError here if only a type checker imports its name."""
    public = getattr(package, name)
    members = [member for key, member in inspect.getmembers(public) if not key.startswith("_")]
    for function in filter(inspect.isfunction, [public, *members]):
        inspect.signature(function)


def test_the_reference_names_every_public_name_and_command(semkb):
    assert [name for name in package.__all__ if f"`{name}" not in page("docs/python.md")] == []
    commands = re.findall(r"^  (\w+)  ", semkb("--help").out.partition("Commands:")[2], re.MULTILINE)
    assert len(commands) > 10 and [name for name in commands if f"`semkb {name}" not in page("docs/commands.md")] == []


def test_the_page_of_commands_names_every_option():
    named = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", page("docs/commands.md")))
    commands = typer.main.get_command(app).commands.values()
    options = [each.opts + each.secondary_opts for command in commands for each in command.params]
    assert sorted({each[0] for each in options if each[0].startswith("-") and named.isdisjoint(each)}) == []
