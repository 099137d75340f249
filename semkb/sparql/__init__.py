"""SPARQL as a tree: one lexer, one parser and one printer, and the passes that rewrite a tree."""

from semkb.sparql.functions import run
from semkb.sparql.parser import parse_query
from semkb.sparql.printer import document, spelling, text
from semkb.sparql.templates import ENTITY, FALSE, TRUE, expression, fill, fresh_variables, joined, negation
from semkb.sparql.templates import at_least, count_of, parse_patterns, path, patterns, query, union
from semkb.sparql.terms import term
from semkb.sparql.tree import Bind, Blank, Block, Call, Comment, Construct, Exists, Filter, Group, Hole, In, Iri
from semkb.sparql.tree import Literal, Operation, PathOperation, QuotedTriple, Row, Select, Triple, Union, Values
from semkb.sparql.tree import Expression, Node, Path, Pattern, Patterns, Term, Variable
from semkb.sparql.tree import children, find, in_scope, renamed, rewrite, rewrite_groups
