"""Lifting an answer out of its cell, as a program that stands alone.

The answer that is checked, installed, saved and graded is always this program, so it can't
work in the notebook and then fail somewhere else.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import difflib
import dis
import hashlib
import linecache
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from minigrad.course import catalog, markers
from minigrad.course.exercises import Exercise
from minigrad.replaceable import Function

Definition = ast.FunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom

# Annotations are never evaluated, so an answer needs none of the names in them.
FLAGS = __future__.annotations.compiler_flag
# IPython adds the last three to the built-in names, but a saved answer can't count on them.
STANDARD_NAMES = {"__annotations__", *dir(builtins)} - {"display", "get_ipython", "__IPYTHON__"}
# Stands in `Statement.sets` for an effect that any code may rely on without naming it.
EVERYTHING = "*"


class Refused(Exception):
    """An answer can't be checked at all. `diagnosis` may say what is likely to be wrong."""

    def __init__(self, problem: str, diagnosis: str = "") -> None:
        super().__init__(problem)
        self.diagnosis = diagnosis


class Statement(NamedTuple):
    """One top-level statement: its text, and the global names that it reads, sets and alters."""

    text: str
    reads: set[str]
    sets: set[str]
    alters: set[str]

    @property
    def is_import(self) -> bool:
        """Whether it is an import."""
        return self.text.startswith(("import ", "from "))


def exercise_of(source: str) -> str | None:
    """Return the id of the exercise that a code cell is marked as answering, if any."""
    return next(iter(markers.marked_in(source)), None)


def standalone(cell: str, exercise: Exercise, first_cell: str = "") -> str:
    """Return a program with the answer in `cell` and all that it needs, and no more.

    It may need the rest of its cell, the notebook's first cell, and earlier answers.
    """
    name, own = answer_and_helpers(cell, exercise.id)
    defined = {each for statement in own for each in statement.sets} - {EVERYTHING}
    shared = [*single_imports(exercise.chapter.imports), *shared_by(first_cell)]
    shared = [s for s in shared if name not in s.sets and not (s.is_import and s.sets <= defined)]
    kept, missing = needed_for(name, shared + own)
    supplied = {each: text for each in sorted(missing) if (text := supply(each, exercise))}
    missing -= supplied.keys()
    if missing and not any(s.is_import and EVERYTHING in s.sets for s in kept):
        raise undefined(missing, kept, exercise)
    lines = [line for text in supplied.values() for line in text.splitlines()]
    lines += [s.text for s in kept if s in shared and s.is_import]
    parts = [s.text for s in kept if not (s in shared and s.is_import)]
    header = "\n".join(dict.fromkeys(lines))
    return "\n\n\n".join(filter(None, [header, *parts, f"ANSWER = {name}\n"]))


def parse(cell: str) -> tuple[list[ast.stmt], list[str]]:
    """Return the statements and the lines of the Python that IPython would make of a cell."""
    from IPython.core.inputtransformer2 import TransformerManager

    python = TransformerManager().transform_cell(markers.PYTHON_MAGICS.sub("", cell))
    return ast.parse(python).body, python.split("\n")


def answer_and_helpers(cell: str, id: str) -> tuple[str, list[Statement]]:
    """Return the name of a cell's answer, and the statements before the student tries it out."""
    try:
        body, lines = parse(cell)
        definitions = [node for node in body if isinstance(node, Definition)]
        marked = [node for node in definitions if id in remove_marks(node)]
        statements = [read(node, lines) for node in body]
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Refused(f"The cell is not valid Python: {error}") from None
    versions = marked or [node for node in definitions if node.name == id]
    if not versions:
        raise Refused(
            "The cell has no function at its top level to check. Define your answer with `def`, "
            "outside any other function, class or block."
        )
    answer, own = versions[-1], []
    for node, statement in zip(body, statements, strict=True):
        is_helper = isinstance(node, Definition | Import)
        if node.lineno > answer.lineno and not is_helper and answer.name in statement.reads:
            break
        if node not in versions[:-1]:
            own.append(statement)
    return answer.name, own


def remove_marks(node: Definition) -> list[str]:
    """Take the `@course.exercise(id)` decorators off a definition, and return their ids."""
    marks = {each: markers.marked_in(f"@{ast.unparse(each)}") for each in node.decorator_list}
    node.decorator_list = [each for each, ids in marks.items() if not ids]
    return [id for ids in marks.values() for id in ids]


def shared_by(first_cell: str) -> list[Statement]:
    """Return the statements of a notebook's first cell. One that can't run has none to share."""
    try:
        body, lines = parse(first_cell)
        return [
            statement
            for node in body
            for statement in (
                single_imports(ast.unparse(node))
                if isinstance(node, Import)
                else [read(node, lines)]
            )
        ]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def supply(name: str, exercise: Exercise) -> str | None:
    """Return code that defines a name which every notebook has: `display`, or an earlier answer."""
    if name == "display":
        return "from IPython.display import display"
    if any(earlier.id == name for earlier in catalog.before(exercise)):
        return f'from minigrad import course\n{name} = course.answer("{name}")'
    return None


def undefined(missing: set[str], kept: list[Statement], exercise: Exercise) -> Refused:
    """Return the refusal of an answer that uses names which nothing provides."""
    name, tree = min(missing), ast.parse("\n".join(statement.text for statement in kept))
    known = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    known |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    guesses = difflib.get_close_matches(name, sorted(known - missing), n=1, cutoff=0.75)
    if re.search(rf"\bself\.{name}\b", exercise.reference.__doc__ or ""):
        guesses = [f"self.{name}"]
    guess = f"Did you mean `{guesses[0]}`?" if guesses else "Is a prefix missing, or an assignment?"
    return Refused(
        f"Your answer uses {', '.join(f'`{each}`' for each in sorted(missing))}, which neither "
        "this cell nor the notebook's first cell defines. Later chapters and the grader load an "
        "answer without your other cells, so define or import what it needs in one of those two.",
        f"nothing that your answer can see is called `{name}`. {guess}",
    )


def needed_for(name: str, statements: list[Statement]) -> tuple[list[Statement], set[str]]:
    """Return the statements that `name` depends on, and the names that none of them defines."""
    wanted, kept = {name, EVERYTHING}, list[Statement]()
    made_here = {each for s in statements if not s.is_import for each in s.sets}
    while (found := [s for s in statements if (s.sets | s.alters & made_here) & wanted]) != kept:
        kept = found
        wanted.update(*(statement.reads for statement in kept))
    return kept, wanted.difference(STANDARD_NAMES, {EVERYTHING}, *(s.sets for s in kept))


def single_imports(source: str) -> Iterator[Statement]:
    """Split import statements into one for each name, so that an answer takes only its own."""
    for node in ast.parse(source).body:
        if isinstance(node, Import):
            for alias in list(node.names):
                node.names = [alias]
                yield read(node, [])


def read(node: ast.stmt, lines: list[str]) -> Statement:
    """Work out what a statement does to global names, from the code that it compiles to."""
    code = compile(ast.Module([node], []), "<cell>", "exec", FLAGS, dont_inherit=True)
    sets = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    if isinstance(node, Definition):
        decorators = [f"@{ast.unparse(decorator)}" for decorator in node.decorator_list]
        text = "\n".join(decorators + lines[node.lineno - 1 : node.end_lineno])
        return Statement(text, globals_read(code), sets, set())
    text = ast.unparse(node)
    if re.fullmatch(r"from \S+ import \*|(\w+\.)?setrecursionlimit\(.*\)", text):
        sets.add(EVERYTHING)
    return Statement(text, globals_read(code), sets, altered_by(node))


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


def compiled(program: str, id: str) -> CodeType:
    """Compile a program that `standalone` wrote, so that a traceback can show its lines."""
    file = f"<your {id}, {hashlib.sha256(program.encode()).hexdigest()[:6]}>"
    linecache.cache[file] = (len(program), None, program.splitlines(keepends=True), file)
    return compile(program, file, "exec", FLAGS, dont_inherit=True)


def run(code: CodeType, hidden: bool = True) -> Function:
    """Run a compiled program, and return its answer.

    If it is `hidden`, as library code is, a node that it builds remembers the line that called it.
    """
    namespace: dict[str, Any] = {"__name__": "__main__"}
    namespace |= {"__tracebackhide__": True} if hidden else {}
    exec(code, namespace)
    answer: Function = namespace["ANSWER"]
    return answer


def load(program: str, id: str) -> Function:
    """Return the answer that a program defines."""
    return run(compiled(program, id))
