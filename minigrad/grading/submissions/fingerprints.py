"""What is left of some code without its names, its layout and its temporary variables."""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import re
import tokenize
import warnings
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

RUN, COMMENT_WORDS = 5, 3
MAGIC = re.compile(r"^([ \t]*)[%!](?=[%a-z]).*", re.MULTILINE)


class Fingerprint(NamedTuple):
    """A hash of each run of a few tokens of syntax, and the words of each comment."""

    runs: list[int]
    comments: list[str]


def syntax(code: str) -> ast.Module:
    """Parse a student's code, without running it. What can't be parsed counts as empty."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(MAGIC.sub(r"\1pass", code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def fingerprint(*files: str) -> Fingerprint:
    """Return the fingerprint of the functions and classes in some cells or files."""
    runs: set[int] = set()
    comments: set[str] = set()
    for code in files:
        tree = syntax(code)
        for definition in tree.body:
            if isinstance(definition, ast.FunctionDef | ast.ClassDef):
                words = tokens(definition)
                starts = range(len(words) - RUN + 1)
                runs |= {zlib.crc32(" ".join(words[n : n + RUN]).encode()) for n in starts}
        comments.update(comments_in(code) if tree.body else [])
    return Fingerprint(sorted(runs), sorted(comments))


def tokens(definition: ast.AST) -> list[str]:
    """List a definition's syntax, with each temporary variable's value in its place."""
    words: list[str] = []
    waiting: list[tuple[ast.AST, dict[str, ast.expr]]] = [(definition, {})]
    while waiting:
        node, values = waiting.pop()
        children = list(ast.iter_child_nodes(node))
        match node:
            case ast.FunctionDef():
                values, children = temporaries(node), list(node.body)
            case ast.ClassDef():
                children = list(node.body)
            case ast.Assign(targets=[ast.Name(id=name)]) if name in values:
                continue
            case ast.Name(id=name) if name in values:
                waiting.append((values[name], values))
                continue
            case ast.Expr(value=ast.Constant() | ast.Call(func=ast.Name(id="print"))):
                continue
            case ast.expr_context() | ast.Pass() | ast.Import() | ast.ImportFrom():
                continue
        called = getattr(getattr(node, "func", None), "id", "")
        detail = getattr(node, "attr", called if called in vars(builtins) else "")
        words.append(f"{type(node).__name__}{detail}")
        waiting += [(child, values) for child in reversed(children)]
    return words


def temporaries(function: ast.FunctionDef) -> dict[str, ast.expr]:
    """Return the value of each variable that a function sets once and reads once."""
    nodes = list(ast.walk(function))
    uses = Counter((node.id, type(node.ctx)) for node in nodes if isinstance(node, ast.Name))
    uses.update((node.arg, ast.Store) for node in nodes if isinstance(node, ast.arg))
    return {
        name: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and len(node.targets) == 1
        if uses[name := getattr(node.targets[0], "id", ""), ast.Store] == uses[name, ast.Load] == 1
    }


def comments_in(code: str) -> Iterator[str]:
    """Yield the words of each comment that is long enough to be someone's own."""
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            words = re.findall(r"\w+", token.string.lower())
            if token.type == tokenize.COMMENT and len(words) >= COMMENT_WORDS:
                yield " ".join(words)
