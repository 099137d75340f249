"""The `demo` command: the headache case, as a series of ordinary commands."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from semkb.cli import console, options

_MARKER = "README.txt"
_ABOUT = "Made by `semkb demo`, which overwrites its own files here. All patients are synthetic.\n"
_UNDIAGNOSED = "SELECT ?entity { ?entity a hd:Patient FILTER NOT EXISTS { ?entity hd:diagnosis ?any } }"
_N_NEW, _N_LINES = 3, 12


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Where to put the data, the store and the model.")] = Path(
        "semkb-demo"
    ),
    patients: Annotated[int, typer.Option("--patients", min=20, help="How many diagnosed patients.")] = 300,
    language: options.Language = "en",
    seed: options.Seed = 0,
) -> None:
    """Diagnose headaches from synthetic diaries and health records, from the files to the predictions."""
    from semkb.demo.headache import synthetic_clinic
    from semkb.errors import InputError
    from semkb.resources import shipped

    if folder.is_dir() and any(folder.iterdir()) and not _is_demo_folder(folder):
        raise InputError(f"{folder} holds other files. Name a new or empty folder: semkb demo FOLDER")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_bytes(_ABOUT.encode())
    ontology, criteria, records = folder / "headache.ttl", folder / "ichd.ttl", folder / "patients.ttl"
    store, model = folder / "clinic.kb", folder / "model.semkb"
    for path in (ontology, criteria):
        path.write_bytes((shipped("ontologies") / path.name).read_bytes())
    records.write_text(synthetic_clinic(patients + _N_NEW, seed, undiagnosed=_N_NEW), encoding="utf-8")
    (new := folder / "new.rq").write_text(_UNDIAGNOSED + "\n", encoding="utf-8")

    def run(heading: str, *arguments: object) -> None:
        words = [str(argument) for argument in arguments]
        console.say(f"\n== {heading}\n$ semkb {shlex.join(words)}")
        context.find_root().command.main(words, "semkb", standalone_mode=False)

    console.say(
        f"{patients} synthetic patients with a diagnosis, and {_N_NEW} without. The scores say nothing about real ones."
    )
    run("Load an ontology, diagnostic criteria and patients' records", "load", store, ontology, criteria, records)
    chosen = [*(["--lang", language] if language != "en" else []), *(["--seed", seed] if seed else [])]
    learning = ["--target", "hd:diagnosis", "--learner", "scorecard", "--max-tests", _N_LINES, *chosen]
    run("Learn a model from the records and the criteria", "train", store, *learning, "-o", model)
    run("Diagnose the new patients", "predict", model, store, "--entities", new, "--format", "table")
    console.say(f"\n== Next, ask why\n$ semkb {shlex.join(map(str, ['explain', model, store, '--entities', new]))}")


def _is_demo_folder(folder: Path) -> bool:
    return (folder / _MARKER).is_file() and (folder / _MARKER).read_bytes() == _ABOUT.encode()
