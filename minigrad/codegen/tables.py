"""The attribute table of a class: a row for each instance, and a column for each setting."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from minigrad.codegen.fold import TAKEN_ATTRIBUTES
from minigrad.codegen.layout import Names, Setting, literal
from minigrad.codegen.members import Block, Blueprint, places
from minigrad.replaceable import replaceable

# The names that written source needs for itself, and one that reads as a digit.
TAKEN_VARIABLES = ("self", "super", "float", "bool", "mg", "nn", "np", "torch", "check_shape", "l")


@replaceable
def varying_columns(rows: list[Mapping[str, Any]]) -> list[list[str]]:
    """Return the names of the columns that vary, with equal columns together in one list.

    `rows` holds one dict or more, all with the same keys. Two values are the same if `literal`
    writes them alike, so 1, 1.0 and True all differ. Two columns are equal if they have the same
    value in every row. Keep the order of the keys, within each list and among their first names.
    """
    merged: dict[tuple[str, ...], list[str]] = {}
    for column in rows[0]:
        values = tuple(literal(row[column]) for row in rows)
        if len(set(values)) > 1:
            merged.setdefault(values, []).append(column)
    return list(merged.values())


def argument_name(columns: list[str]) -> str:
    """Name an argument after its first column. What goes both in and out is just `channels`."""
    names = [column.rpartition(".")[2] for column in columns]
    noun = names[0].removeprefix("in_")
    return noun if f"out_{noun}" in names else names[0]


@dataclass(repr=False)
class Table:
    """`rows[instance][column]` is a value, and `arguments[column]` the name of one that varies."""

    name: str
    rows: dict[str, dict[str, Any]]
    arguments: dict[str, str]

    @property
    def columns(self) -> list[str]:
        """The name of every column."""
        return list(next(iter(self.rows.values())))

    def cells(self) -> list[list[str]]:
        """Return the text of the headings, of each row, and of what each column became."""
        columns = self.columns
        body = [[key, *(literal(row[c]) for c in columns)] for key, row in self.rows.items()]
        became = ["argument", *(self.arguments.get(column, "") for column in columns)]
        return [[self.name, *columns], *body, became]

    def __repr__(self) -> str:
        # There are many more columns than instances, so plain text turns the table on its side.
        cells = self.cells()
        padded = [[text.ljust(max(map(len, row))) for text in row] for row in cells]
        return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))

    def _repr_html_(self) -> str:
        cells = self.cells()
        varying = [n for n, argument in enumerate(cells[-1]) if n and argument]
        fixed = [n for n, argument in enumerate(cells[-1]) if not argument]
        lines = []
        for number, row in enumerate(cells):
            tag = "th" if number in (0, len(cells) - 1) else "td"
            line = [f"<th>{escape(row[0])}</th>"]
            for n in varying + fixed:
                style = ' style="background:rgba(245,158,11,.2)"' if cells[-1][n] else ""
                text = escape(row[n]).replace(".", ".<br>") if number == 0 else escape(row[n])
                line.append(f"<{tag}{style}>{text}</{tag}>")
            lines.append(f"<tr>{''.join(line)}</tr>")
        return f'<div style="overflow-x:auto"><table>{"".join(lines)}</table></div>'


class Tables(dict[str, Table]):
    """The table of each class, by the class's name."""

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self.values())


def tabulate(blueprints: Iterable[Blueprint], root: Block) -> Tables:
    """Give each class its arguments, inner classes first, and each instance its values for them."""
    instances: dict[str, dict[str, Block]] = {}
    for key, _, member in places(root):
        if isinstance(member, Block):
            instances.setdefault(member.callee, {})[key or "model"] = member
    tables = Tables()
    for blueprint in blueprints:
        blocks = instances[blueprint.name]
        blueprint.instances = list(blocks.values())
        rows = {key: block.row() for key, block in blocks.items()}
        names = Names([*TAKEN_VARIABLES, *TAKEN_ATTRIBUTES, *blueprint.instances[0].children])
        for columns in varying_columns(list(rows.values())):
            name = names.fresh(argument_name(columns))
            blueprint.arguments |= dict.fromkeys(columns, name)
            for key, block in blocks.items():
                block.settings.append(Setting(name, rows[key][columns[0]]))
        tables[blueprint.name] = Table(blueprint.name, rows, blueprint.arguments)
    return tables
