"""Writes a tree as SPARQL. Nothing else in semkb does."""

from collections.abc import Iterable, Mapping
from itertools import count

import pyoxigraph as ox

from semkb.sparql import tree
from semkb.sparql.terms import BARE_FORMS
from semkb.vocabulary import PREFIXES, XSD, prefix_lines

PRECEDENCE = {"||": 1, "&&": 2, **dict.fromkeys(["=", "!=", "<", "<=", ">", ">="], 3), "+": 4, "-": 4, "*": 5, "/": 5}
UNARY = 6
_PATH_PRECEDENCE = {"|": 1, "/": 2, "^": 3, "*": 4, "+": 4, "?": 4, "!": 5}
_USUAL_SPELLINGS = {name.upper(): name for name in ("isIRI", "isBlank", "isLiteral", "isNumeric", "sameTerm")}
_LONGEST_LINE = 100


def text(node: tree.Node | tree.Patterns) -> str:
    """Return the SPARQL on one line, with IRIs in full. A tuple of patterns is written without braces."""
    printer = _Printer({})
    return " ".join(printer.patterns(node)) if isinstance(node, tuple) else printer.whole(node)


def spelling(term: tree.Node) -> str:
    """Return a variable, or a term as N-Triples spells it. This is the reverse of `term`."""
    if isinstance(term, tree.Literal) and term.datatype in BARE_FORMS:
        return f"{ox.Literal(term.text)}^^<{term.datatype}>"
    return _Printer({}).term(term)


def document(*operations: tree.Select | tree.Construct | tree.Comment) -> str:
    """Return a query, or the operations of an update, for people: indented, and with the standard prefixes."""
    printer = _Printer(PREFIXES, indent="  ")
    ends = ("\n" if isinstance(each, tree.Comment) else " ;\n\n" for each in operations)
    body = "".join(printer.whole(each) + end for each, end in zip(operations, ends, strict=True))
    return prefix_lines(PREFIXES, filter(printer.used.__contains__, PREFIXES)) + body.removesuffix(" ;\n\n") + "\n"


class _Printer:
    def __init__(self, prefixes: Mapping[str, str], indent: str = "") -> None:
        self.prefixes, self.indent = prefixes, indent
        self.used: set[str] = set()
        # A tree may stand in a query several times, but no two groups may share a blank node's label.
        self._group_numbers, self._group_number = count(1), 0

    def whole(self, node: tree.Node) -> str:
        match node:
            case tree.Select(base=base):
                return (f"BASE <{base}> " if base else "") + self.select(node)
            case tree.Construct(template, where, keyword):
                return f"{keyword} {self.group(template)} WHERE {self.group(where)}"
        return self.pattern(node) if isinstance(node, tree.Pattern) else self.expression(node)

    def enclosed(self, opening: str, lines: Iterable[str], closing: str) -> str:
        if not self.indent:
            return " ".join([opening, *lines, closing])
        # A line break in a string is always escaped, so every break is one that this printer made.
        inner = (self.indent + each for line in lines for each in line.split("\n"))
        return "\n".join([opening, *inner, closing])

    def group(self, group: tree.Group) -> str:
        if len(group.patterns) == 1 and isinstance(group.patterns[0], tree.Select):
            return self.pattern(group.patterns[0])
        outer, self._group_number = self._group_number, next(self._group_numbers)
        lines, self._group_number = self.patterns(group.patterns), outer
        return self.enclosed("{", lines, "}")

    def patterns(self, patterns: tree.Patterns) -> list[str]:
        return list(map(self.pattern, (each for each in patterns if self.indent or type(each) is not tree.Comment)))

    def pattern(self, node: tree.Node) -> str:
        match node:
            case tree.Triple(subject, predicate, value):
                return f"{self.term(subject)} {self.path(predicate)} {self.term(value)} ."
            case tree.Filter(tree.Exists() as test):
                return f"FILTER {self.expression(test)}"
            case tree.Filter(test):
                return f"FILTER({self.expression(test)})"
            case tree.Bind():
                return f"BIND{self.item(node)}"
            case tree.Group():
                return self.group(node)
            case tree.Union(groups):
                return " UNION ".join(map(self.group, groups))
            case tree.Block(keyword, group, graph):
                opening = f"{keyword} {self.term(graph)}" if graph else keyword
                return f"{opening} {self.group(group)}"
            case tree.Select():
                return f"{{ {self.select(node)} }}"
            case tree.Values((variable,), rows) if not any(isinstance(row, tree.Row) for row in rows):
                return f"VALUES {self.term(variable)} {{ {' '.join(map(self.term, rows))} }}"
            case tree.Values(variables, rows):
                return f"VALUES ({' '.join(map(self.term, variables))}) {{ {' '.join(map(self.row, rows))} }}"
            case tree.Comment(remark):
                # A backslash could spell a line break, since some engines read escapes before comments.
                return "# " + "".join("/" if c == "\\" else c if c.isprintable() else " " for c in remark)
        raise TypeError(f"{node!r} is not a pattern")

    def row(self, row: tree.Term | tree.Row) -> str:
        cells = row.cells if isinstance(row, tree.Row) else (row,)
        return f"({' '.join('UNDEF' if cell is None else self.term(cell) for cell in cells)})"

    def select(self, query: tree.Select) -> str:
        words = ["SELECT DISTINCT" if query.distinct else "SELECT", " ".join(map(self.item, query.columns)) or "*"]
        words += ["WHERE", self.group(query.where)]
        if query.group_by:
            words += ["GROUP BY", *map(self.item, query.group_by)]
        if query.having:
            words += ["HAVING", *(f"({self.expression(test)})" for test in query.having)]
        if query.order_by:
            words += ["ORDER BY", *map(self.item, query.order_by)]
        words += [f"{word} {self.term(n)}" for word, n in (("LIMIT", query.limit), ("OFFSET", query.offset)) if n]
        return " ".join([*words, self.pattern(query.values)] if query.values else words)

    def item(self, node: tree.Expression | tree.Bind) -> str:
        """Write a column, or a key to group or order by."""
        if isinstance(node, tree.Bind):
            return f"({self.expression(node.expression)} AS {self.term(node.variable)})"
        return self.expression(node) if isinstance(node, tree.Variable | tree.Call) else f"({self.expression(node)})"

    def expression(self, node: tree.Node, around: int = 0) -> str:
        """`around` is the precedence of the operator that the expression is an operand of."""
        match node:
            case tree.Variable() | tree.Iri():
                return self.term(node)
            case tree.Call():
                return self.call(node)
            case tree.Operation(operator, (operand,)):
                own, written = UNARY, operator + self.expression(operand, UNARY)
            case tree.Operation(operator, operands):
                own = PRECEDENCE[operator]
                first, *others = operands
                # In `a - b + c` the first operand needs no brackets, and each pair costs some parsers a deep recursion.
                continues = own > PRECEDENCE["="] and getattr(first, "operator", operator) != operator
                written = self.expression(first, own - 1 if continues else own)
                written += "".join([f" {operator} {self.expression(operand, own)}" for operand in others])
            case tree.In(value, options, negated):
                own, listed = PRECEDENCE["="], ", ".join(map(self.expression, options))
                written = f"{self.expression(value, own)} {'NOT IN' if negated else 'IN'} ({listed})"
            case tree.Exists(group, negated):
                own, written = UNARY, f"{'NOT EXISTS' if negated else 'EXISTS'} {self.group(group)}"
            case _:
                written = self.term(node)
                # Some engines read `?a - -1` as two terms.
                own = 1 if written[0] in "+-" else UNARY + 1
        return f"({written})" if own <= around else written

    def call(self, call: tree.Call) -> str:
        function, arguments = call.function, list(map(self.expression, call.arguments))
        name = _USUAL_SPELLINGS.get(function, function) if isinstance(function, str) else self.term(function)
        if self.indent and name == "COALESCE" and len(arguments) > 2 and sum(map(len, arguments)) > _LONGEST_LINE:
            return self.enclosed(f"{name}(", [",\n".join(arguments)], ")")
        listed = "*" if name == "COUNT" and not arguments else ", ".join(arguments)
        separator = f"; SEPARATOR = {self.term(call.separator)}" if call.separator else ""
        return f"{name}({'DISTINCT ' if call.distinct else ''}{listed}{separator})"

    def path(self, path: tree.Path, around: int = 0) -> str:
        if not isinstance(path, tree.PathOperation):
            return self.term(path)
        operator, own = path.operator, _PATH_PRECEDENCE[path.operator]
        parts = [self.path(part, own) for part in path.parts]
        written = operator.join(parts) if operator in "/|" else operator + parts[0] if operator in "^!" else parts[0]
        written += operator if operator in "*+?" else ""
        return f"({written})" if own <= around else written

    def term(self, node: tree.Node) -> str:
        match node:
            case tree.Iri(iri):
                return self.iri(iri) if self.prefixes else f"<{iri}>"
            case tree.Variable(name):
                return f"?{name}"
            case tree.Literal(lexical, datatype, language):
                # A minus sign is read as an operator, which fails on an integer that is too large for the engine.
                is_large = datatype == XSD + "integer" and lexical.startswith("-") and len(lexical) > 19
                if datatype in BARE_FORMS and BARE_FORMS[datatype].fullmatch(lexical) and not is_large:
                    return lexical
                suffix = f"@{language}" if language else f"^^{self.iri(datatype)}" if datatype else ""
                return str(ox.Literal(lexical)) + suffix
            case tree.Blank(label):
                return f"_:{label}_{self._group_number}" if self._group_number else f"_:{label}"
            case tree.QuotedTriple(triple):
                return f"<<( {self.term(triple.subject)} {self.term(triple.predicate)} {self.term(triple.object)} )>>"
        raise TypeError(f"{node!r} is not a term")

    def iri(self, iri: str) -> str:
        for prefix, namespace in self.prefixes.items():
            if iri.startswith(namespace) and (name := iri[len(namespace) :]).isascii() and name.isalpha():
                self.used.add(prefix)
                return f"{prefix}:{name}"
        return f"<{iri}>"
