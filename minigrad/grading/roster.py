"""Who is in the class: which of the sheet's rows a submission is for, and who shares it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from minigrad.grading.reports.lms import Sheet
from minigrad.grading.submissions.download import tidy
from minigrad.grading.submissions.students import Student
from minigrad.grading.tables import CsvFile, plain

NAMING_COLUMNS = 5  # every system puts names, logins and ids first
DAYS_IN = {"year": 365, "day": 1, "hour": 1 / 24, "min": 1 / 1440, "sec": 1 / 86400}
DURATION = re.compile(rf"(\d+) ({'|'.join(DAYS_IN)})s? ")
LATE = re.compile(rf"(?:{DURATION.pattern})+late\b")  # "2 days 3 hours late"


def in_file_name(name: str, system: str) -> str:
    """Return a name as Moodle or Canvas writes it in a download, in a form to compare."""
    if system == "moodle":
        return plain(re.sub(r"""[&<>"`|':\\/]""", "", name.replace("_", " ")))
    return re.sub(r"[\W_]", "", plain(name))


class Roster:
    """The class as the instructor's `sheet` has it, and Canvas's export of its `groups`."""

    def __init__(
        self, sheet: Sheet | None = None, groups: Path | None = None, overwrite: bool = False
    ) -> None:
        self.sheet, self.overwrite = sheet, overwrite
        self.people = sheet.people if sheet else {}
        self.index = defaultdict[tuple[str, str], set[int]](set)  # (system, id) or ("", a cell)
        self.names = defaultdict[int, set[str]](set)  # each row's names, logins and ids
        self.groups = defaultdict[tuple[str, str], list[Student]](list)  # by (system, name)
        self.spellings: dict[str, str] = {}  # each group's name, by its form in a file's name
        self.statuses = sheet.cells(sheet.heading("status", len(sheet.header))) if sheet else []
        if sheet is not None:
            self.read_sheet(sheet)
        if groups is not None:
            self.groups.clear()
            for row in CsvFile(groups).records("canvas_user_id", "group_name").values():
                id = row["canvas_user_id"].removesuffix(".0")
                self.join(row["group_name"], Student(tidy(row.get("name", "")), "canvas", id))

    def read_sheet(self, sheet: Sheet) -> None:
        """Index the rows, and note each student's group."""
        for column, heading in enumerate(sheet.header):
            cells, is_before_grade = sheet.cells(column), column < sheet.column
            for row, person in self.people.items():
                if is_before_grade and column < NAMING_COLUMNS and cells[row]:
                    self.index["", cells[row]].add(row)
                    self.names[row].add(cells[row])
                # In another language, any column but the name's may be Moodle's column of groups.
                could_be = person.system == "moodle" and "identifier" not in sheet.header
                if heading == "group" or (
                    could_be and is_before_grade and cells[row] != plain(person.name)
                ):
                    self.join(cells[row], person)
        for row, person in self.people.items():
            if person.id:
                self.index[person.system, person.id].add(row)

    def join(self, group: str, member: Student) -> None:
        """Put a student in a group."""
        if name := in_file_name(group, member.system):
            self.groups[member.system, name].append(member)
            self.spellings[name] = plain(group)

    def members_of(self, owners: list[Student]) -> dict[Student, list[Student]]:
        """Return whom each submission is for. Work of a student's own comes before a group's."""
        members = {owner: self.members(owner) for owner in owners}
        alone = {(owner.system, owner.id) for owner in owners if members[owner] == [owner]}
        claims = Counter(member for group in members.values() for member in group)
        return {
            owner: [m for m in group if (m.system, m.id) not in alone and claims[m] == 1] or [owner]
            for owner, group in members.items()
        }

    def members(self, owner: Student) -> list[Student]:
        """Return the students that a submission is for: the group that it names, or its owner."""
        name = in_file_name(owner.name, owner.system)
        group = self.groups.get((owner.system, name), [])
        if any(
            in_file_name(self.people[row].name, owner.system) == name for row in self.rows(owner)
        ):
            return [owner]
        if owner.system == "canvas":  # a group's file has one member's id
            return group if owner.id in (member.id for member in group) else [owner]
        return group or [owner]

    def rows(self, student: Student) -> set[int]:
        """Return the rows that a student matches."""
        rows = self.index.get((student.system, plain(student.id or student.name)), set())
        # In Moodle, a group's number may well be some participant's too.
        return {row for row in rows if student.system != "moodle" or self.is_named(student, row)}

    def is_named(self, student: Student, row: int) -> bool:
        """Tell whether the name on a submission has anything in common with a row's."""
        person, system = self.people[row], student.system
        name = in_file_name(student.name, system)
        if name == in_file_name(person.name, system) or "?" in person.name:  # another encoding
            return True
        if system == "canvas":  # it runs a name's words together
            return any(word in name for word in re.findall(r"\w+", plain(person.name)))
        words = set(re.findall(r"\w+", name))
        cells = [in_file_name(cell, system) for cell in self.names[row] if cell.endswith(person.id)]
        text = " ".join([in_file_name(person.name, system), *cells])  # "Participant 12", if blind
        return not words.isdisjoint(re.findall(r"[^\W\d]+", text))

    def aliases(self, members: dict[Student, list[Student]]) -> dict[str, list[set[Student]]]:
        """Map all that a student or a group may be called, as `plain` text, to whom it can mean."""
        found = defaultdict(list)
        students = [member for group in members.values() for member in group]
        for student in students + self.absent(students):
            names = {plain(text) for text in (str(student), student.name, student.id) if text}
            for name in names.union(*(self.names[row] for row in self.rows(student))):
                found[name].append({student})
        for owner, group in members.items():
            if group != [owner]:
                spelt = self.spellings[in_file_name(owner.name, owner.system)]
                found |= {name: [set(group)] for name in (spelt, plain(owner.name))}
        return found

    def absent(self, students: Iterable[Student]) -> list[Student]:
        """Return those in the sheet who match none of these students."""
        present = {row for student in students for row in self.rows(student)}
        return [person for row, person in self.people.items() if row not in present]

    def days_late(self, student: Student) -> float:
        """Return how late Moodle's worksheet says that a student's work is."""
        found = (LATE.search(self.statuses[row]) for row in self.rows(student))
        late = next(filter(None, found), None)
        return sum(int(n) * DAYS_IN[unit] for n, unit in DURATION.findall(late[0])) if late else 0

    def require_match(self, students: list[Student]) -> None:
        """Refuse a sheet that has none of these students, such as another class's or system's."""
        if self.sheet is not None and not any(map(self.rows, students)):
            raise ValueError(
                f"{self.sheet.path} has no row for {min(students)}, or for anyone else who handed "
                "in. Give --lms the file that belongs with these submissions, or leave it out."
            )

    def seats(self, students: list[Student]) -> tuple[dict[Student, int], list[str]]:
        """Return the row of each student who has one to themselves, and notes on any doubt."""
        claims = Counter(row for student in students for row in self.rows(student))
        seats, notes = {}, []
        for student in students:
            rows = self.rows(student)
            if len(rows) != 1:
                notes.append(f"Not entered: {student} matches {len(rows) or 'no'} rows.")
            elif claims[min(rows)] > 1:
                notes.append(f"Not entered: {student} matches the same row as another submission.")
            else:
                seats[student] = min(rows)
        strangers = [
            s for s, row in seats.items() if s.name != "anon" and not self.is_named(s, row)
        ]
        if (strangers := [s for s in strangers if s.system == "canvas"]) and self.absent(students):
            notes.append(
                f"The name on {strangers[0]} is not the sheet's. If it is a group's, give "
                "--groups, so that the other members get the mark too."
            )
        if (
            self.sheet
            and "identifier" not in self.sheet.header
            and any(s.system == "moodle" for s in seats)
        ):
            notes.append("Moodle's lateness is read only from a worksheet in English.")
        return seats, notes
