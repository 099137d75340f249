"""Works out the sources that a store has after a change. Nothing here touches the store itself."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from semkb import progress
from semkb.errors import InputError, counted, did_you_mean, some_of, warn
from semkb.store import archive, imports
from semkb.store.blank_nodes import relabelled
from semkb.store.files import Document, is_table, read_documents, require_file, user_path
from semkb.store.parsing import BadLine, Parsed, usable_prefixes
from semkb.store.snapshot import Sources
from semkb.store.source import Source, digest_of
from semkb.vocabulary import INFERRED


@dataclass
class LoadReport:
    """What a change did to a store.

    Attributes
    ----------
    added, replaced, unchanged, removed : list of str
        Names of sources, imported ones included.
    missing_imports : dict
        For each source that has some, the imported IRIs for which no file was found.
    bad_lines : list of BadLine
        The `file`, `line` and `cause` of each line that was skipped.
    """

    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    missing_imports: dict[str, list[str]] = field(default_factory=dict)
    bad_lines: list[BadLine] = field(default_factory=list)


class Change:
    """The sources of the next state, as files are loaded and sources are put or removed."""

    def __init__(self, before: Sources, folder: Path | None, parse: Callable[[Document, bool], Parsed]) -> None:
        self._parse = parse
        self._before = before
        self._folder = folder
        self._touched: dict[str, None] = {}
        self._skip_bad_lines = False
        self.sources = dict(before)
        self.report = LoadReport()

    def add(self, source: Source) -> None:
        """Add a source, in place of any of its name."""
        self.sources[source.name] = source
        self._touched[source.name] = None

    def put(self, name: str, quads: bytes, prefixes: Mapping[str, str]) -> None:
        known = usable_prefixes(dict(prefixes))
        self.add(Source.of(relabelled(quads, name), name=name, kind="generated", syntax="N-Quads", prefixes=known))

    def remove(self, given: str | os.PathLike[str]) -> None:
        """Remove a source by its name, its path, or a file name that no other source has."""
        name = os.fspath(given)
        found = [each for each in (name, str(user_path(name).resolve())) if each in self.sources][:1]
        found = found or [each for each in self.sources if Path(each).name == name]
        if len(found) > 1:
            raise InputError(f"Several sources are called {name}: {some_of(found)}. Give the whole path.")
        if not found:
            near = did_you_mean(Path(name).name, (Path(each).name for each in self.sources))
            raise InputError(f"The store has no source {name}.{near or ' `semkb info` lists them.'}")
        del self.sources[found[0]]

    def load_files(self, paths: list[str | Path], *, skip_bad_lines: bool) -> None:
        """Add files and what they import."""
        self._skip_bad_lines = skip_bad_lines
        files = [require_file(path) for path in paths]
        if path := next(filter(is_table, files), None):
            raise InputError(
                f"{path} is a table, not RDF. Add it to a store as a dataset: `semkb load STORE {path.name}` "
                "or add_dataset."
            )
        # All named files come first, since one may be what another imports.
        pending = [(self._add_file(path, True), path.resolve().parent) for path in dict.fromkeys(files)]
        while pending:
            name, top = pending.pop(0)
            seen = set(self._touched)
            self._link_imports(name, list(dict.fromkeys([Path(name).parent, top])))
            pending += [(each, top) for each in self._touched if each not in seen]

    def _read(self, path: Path) -> tuple[Source, list[Source], list[BadLine]]:
        name, documents = str(path.resolve()), read_documents(path)
        fingerprint = "".join(digest_of(document.text) for document in documents)
        for known in self.sources.values():
            if known.fingerprint == fingerprint and not known.skipped:
                return replace(known, name=name), [], []
        progress.report(f"Parsing {path.name}")
        parts = [self._parse(document, self._skip_bad_lines) for document in documents]
        whole = Parsed(
            b"".join(part.quads for part in parts),
            " and ".join(dict.fromkeys(part.syntax for part in parts)),
            {prefix: iri for part in reversed(parts) for prefix, iri in part.prefixes.items()},
            [line for part in parts for line in part.bad_lines],
        )
        try:
            whole, generated = archive.unpack(whole)
        except SyntaxError as error:
            raise InputError(f"{path}: the export's list of datasets is damaged ({error.msg}).") from None
        source = Source.of(
            whole.quads,
            name=name,
            kind="file",
            syntax=whole.syntax,
            prefixes=whole.prefixes,
            fingerprint=fingerprint,
            skipped=len(whole.bad_lines),
            brings=tuple(each.name for each in generated),
        )
        return source, generated, whole.bad_lines

    def _add_file(self, path: Path, requested: bool) -> str:
        if not requested and str(path.resolve()) in self._touched:
            return str(path.resolve())
        return self._accept(*self._read(path), requested=requested)

    def _accept(self, source: Source, generated: list[Source], bad: list[BadLine], *, requested: bool) -> str:
        beside = ""
        if self._folder:
            with suppress(ValueError):  # on another drive
                beside = os.path.relpath(source.name, self._folder)
        for other in list(self.sources.values()):
            if beside and other.beside_store == beside and not Path(other.name).exists():
                del self.sources[other.name]  # the same file, moved together with the store
        old = self.sources.get(source.name)
        for part in generated:
            present = self.sources.get(part.name)
            if not present or part.name == INFERRED or (old and part.name in old.brings and not present.requested):
                self.add(part)
            elif present.digest != part.digest:
                raise InputError(
                    f"{source.name} holds {part.name!r}, and the store has another source of that name. "
                    "Remove that first, or load the file into a new store."
                )
        self.add(replace(source, requested=requested or bool(old and old.requested), beside_store=beside))
        self.report.bad_lines += bad
        return source.name

    def _link_imports(self, name: str, folders: list[Path]) -> None:
        source = self.sources[name]
        if source.kind != "file":
            return
        found = {iri: self._resolve(iri, source, folders) for iri in source.imports}
        restored = [n for n in source.brings if n in self.sources and self.sources[n].kind == "generated"]
        brings = dict.fromkeys([*restored, *filter(None, found.values())])
        missing = [iri for iri, provider in found.items() if not provider]
        self.sources[name] = replace(source, brings=tuple(brings), missing=tuple(missing))
        if missing:
            self.report.missing_imports[name] = missing

    def _resolve(self, iri: str, importer: Source, folders: list[Path]) -> str | None:
        """Return the name of the source that is the ontology `iri`, loading it if need be."""

        def is_it(source: Source) -> bool:
            return imports.bare(iri) in map(imports.bare, source.declares)

        held = [each for each in self.sources.values() if is_it(each) and each.name != importer.name]
        if settled := [each for each in held if each.requested or each.name in self._touched]:
            return settled[0].name
        if path := imports.stated_file(iri, folders):
            return self._add_file(path, False)
        namesake = None
        for path in imports.likely_neighbours(iri, folders):
            if str(path.resolve()) == importer.name:
                continue
            is_namesake = path.name == imports.last_segment(iri)
            try:
                candidate = self._read(path)
            except InputError:
                if is_namesake:
                    raise
                continue
            # A file that merely imports the ontology may declare it too.
            if is_it(candidate[0]) and imports.bare(iri) not in map(imports.bare, candidate[0].imports):
                return self._accept(*candidate, requested=False)
            namesake = namesake or (path if is_namesake else None)
        if namesake:
            return self._add_file(namesake, False)
        # The importer itself counts only if it declares several ontologies, as an export of a whole store does.
        whole = is_it(importer) and len(importer.declares) > 1
        return held[0].name if held else importer.name if whole else None

    def finish(self) -> Sources:
        """Drop the imported sources that no requested source needs any more, and complete the report."""
        needed = [name for name, source in self.sources.items() if source.requested]
        for name in needed:
            needed += [each for each in self.sources[name].brings if each in self.sources and each not in needed]
        self.sources = {name: source for name, source in self.sources.items() if name in needed}
        report = self.report
        for name in (name for name in self._touched if name in self.sources and name != INFERRED):
            old = self._before.get(name)
            same = old and old.digest == self.sources[name].digest
            (report.unchanged if same else report.replaced if old else report.added).append(name)
        report.removed = [name for name in self._before if name not in self.sources]
        return self.sources

    def warn(self) -> None:
        """Warn of missing imports, skipped lines and empty sources."""
        for name, missing in self.report.missing_imports.items():
            warn(
                f"{name} imports {', '.join(missing)}, for which there is no file beside it or in "
                f"{imports.CATALOG}. semkb downloads nothing: load those files too if you need them."
            )
        if bad := self.report.bad_lines:
            shown = "".join(f"\n  {line}" for line in bad[:10]) + ("\n  ..." if len(bad) > 10 else "")
            warn(f"Skipped {counted(len(bad), 'bad line')}:{shown}")
        for source in filter(None, map(self.sources.get, self._touched)):
            if source.kind != "generated" and not source.statements and not source.brings:
                warn(f"{source.name} holds no facts.")
