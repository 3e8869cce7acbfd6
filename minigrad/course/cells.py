"""Lifting an answer out of its cell, as a program that stands alone.

The answer that is checked, installed, saved and graded is always this program, so it can't
work in the notebook and then fail somewhere else.
"""

from __future__ import annotations

import ast
import builtins
import dis
import hashlib
import linecache
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from minigrad.course.exercises import Exercise
from minigrad.replaceable import Function

Definition = ast.FunctionDef | ast.ClassDef


class LeansOnNotebook(Exception):
    """An answer uses names that neither its own cell nor the chapter's imports provide."""


class Statement(NamedTuple):
    """One top-level statement: its text, and the global names that it reads, sets and alters."""

    text: str
    reads: set[str]
    sets: set[str]
    alters: set[str]


def exercise_of(source: str) -> str | None:
    """Return the id of the exercise that a code cell answers, if any."""
    match = re.search(r"""^@course\.exercise\(\s*["'](\w+)["']\s*\)""", source, re.MULTILINE)
    return match[1] if match else None


def standalone(cell: str, exercise: Exercise) -> str | None:
    """Return a program with the answer that `cell` marks and all that it needs, and no more.

    The result is None if the cell has no top-level function marked as this exercise.
    """
    body, lines = ast.parse(cell).body, cell.split("\n")
    marked = [node for node in body if isinstance(node, Definition) and mark_of(node, exercise.id)]
    if not marked:
        return None
    answer = marked[-1]
    if mark := mark_of(answer, exercise.id):
        answer.decorator_list.remove(mark)
    own = []
    for node in body:
        statement = read(node, lines)
        is_helper = isinstance(node, Definition | ast.Import | ast.ImportFrom)
        if node.lineno > answer.lineno and not is_helper and answer.name in statement.reads:
            break  # from here on, the student is trying the answer out
        if node not in marked[:-1]:
            own.append(statement)
    defined = {name for statement in own for name in statement.sets}
    imports = [s for s in single_imports(exercise.chapter.imports) if not s.sets <= defined]
    kept, missing = needed_for(answer.name, imports + own)
    if missing:
        raise LeansOnNotebook(
            f"Your answer uses {', '.join(f'`{name}`' for name in sorted(missing))}, which neither "
            "this cell nor the chapter's first cell defines. An answer must stand alone, because "
            "later chapters load it without this notebook. Mend the name if it is misspelt, or "
            "define or import it in this cell. If it is an earlier answer, copy that here."
        )
    header = "\n".join(statement.text for statement in kept if statement in imports)
    parts = [statement.text for statement in kept if statement not in imports]
    return "\n\n\n".join(filter(None, [header, *parts, f"ANSWER = {answer.name}\n"]))


def mark_of(node: Definition, id: str) -> ast.expr | None:
    """Return the decorator `@course.exercise(id)` of a definition, if it has one."""
    pattern = rf"(\w+\.)*exercise\((id=)?{re.escape(repr(id))}\)"
    return next((d for d in node.decorator_list if re.fullmatch(pattern, ast.unparse(d))), None)


def needed_for(name: str, statements: list[Statement]) -> tuple[list[Statement], set[str]]:
    """Return the statements that `name` depends on, and the names that none of them defines."""
    wanted, kept = {name}, list[Statement]()
    made_here = {
        n for s in statements if not s.text.startswith(("import ", "from ")) for n in s.sets
    }
    while (found := [s for s in statements if (s.sets | s.alters & made_here) & wanted]) != kept:
        kept = found
        wanted.update(*(statement.reads for statement in kept))
    return kept, wanted.difference(STANDARD_NAMES, *(statement.sets for statement in kept))


# IPython adds the last three to the built-in names, but a saved answer can't count on them.
STANDARD_NAMES = set(dir(builtins)) - {"display", "get_ipython", "__IPYTHON__"}


def single_imports(source: str) -> Iterator[Statement]:
    """Split import statements into one for each name, so that an answer takes only its own."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in list(node.names):
                node.names = [alias]
                name = alias.asname or alias.name.partition(".")[0]
                yield Statement(ast.unparse(node), set(), {name}, set())


def read(node: ast.stmt, lines: list[str]) -> Statement:
    """Work out what a statement does to global names, from the code that it compiles to."""
    code = compile(ast.Module([node], []), "<cell>", "exec", dont_inherit=True)
    sets = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    if isinstance(node, Definition):
        decorators = [f"@{ast.unparse(decorator)}" for decorator in node.decorator_list]
        text = "\n".join(decorators + lines[node.lineno - 1 : node.end_lineno])
        return Statement(text, globals_read(code), sets, set())
    return Statement(ast.unparse(node), globals_read(code), sets, altered_by(node))


def globals_read(code: CodeType) -> set[str]:
    """Return the global names that some code, or any function inside it, looks up."""
    steps = list(dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    names -= {step.argval for step in steps if step.opname == "STORE_NAME"}
    return names.union(*(globals_read(c) for c in code.co_consts if isinstance(c, CodeType)))


def altered_by(node: ast.stmt) -> set[str]:
    """Return the names in the likes of `table[key] = ...` and `items.append(...)`."""
    targets: list[ast.expr] = []
    for part in ast.walk(node):
        if isinstance(part, ast.Subscript | ast.Attribute) and isinstance(part.ctx, ast.Store):
            targets.append(part.value)
        elif (
            isinstance(part, ast.Expr)
            and isinstance(part.value, ast.Call)
            and isinstance(part.value.func, ast.Attribute)
        ):
            targets.append(part.value.func.value)
    return {target.id for target in targets if isinstance(target, ast.Name)}


def load(program: str, id: str) -> Function:
    """Run a program that `standalone` wrote, and return its answer."""
    file = f"<your {id}, {hashlib.sha256(program.encode()).hexdigest()[:6]}>"
    linecache.cache[file] = (len(program), None, program.splitlines(keepends=True), file)
    # Under this name the answer counts as library code, so nodes remember the user's own line.
    namespace: dict[str, Any] = {"__name__": "minigrad.course.cells"}
    exec(compile(program, file, "exec", dont_inherit=True), namespace)
    answer: Function = namespace["ANSWER"]
    return answer
