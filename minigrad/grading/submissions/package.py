"""Finding a student's own package among their files."""

from __future__ import annotations

from typing import NamedTuple

from minigrad.course.stages.worker import PACKAGE
from minigrad.grading.submissions.download import File
from minigrad.grading.submissions.students import COPY, Upload

LONGEST_PATH = 200


class Module(NamedTuple):
    """A Python file that was handed in."""

    file: File
    upload: Upload
    content: bytes

    def path_from(self, root: tuple[str, ...]) -> str | None:
        """Return the file's path inside a folder, if it can be imported from there."""
        inside = self.file.parts[len(root) :]
        path = "/".join(inside)
        names = path.removesuffix(".py").split("/")
        is_safe = all(map(str.isidentifier, names)) and len(path.encode()) <= LONGEST_PATH
        return path if self.file.parts[: len(root)] == root and is_safe else None


def package_among(modules: list[Module]) -> dict[str, Module]:
    """Return the latest package's modules by their paths in it.

    A student who zips the package's contents loses its name, so any folder may be the one.
    """
    roots = {each.file.parts[:-1]: each for each in modules if each.file.parts[-1] == "__init__.py"}
    # With no `__init__.py` it earns nothing, but the feedback can then say why.
    roots = roots or {m.file.parts[:-1]: m for m in modules if m.file.parts[-2:-1] == (PACKAGE,)}

    def rank(root: tuple[str, ...]) -> tuple[object, ...]:
        label = roots[root].upload.label
        copy = [int(number) for part in root for number in COPY.findall(part)]
        changed = max(
            each.file.modified for each in modules if each.file.parts[: len(root)] == root
        )
        attempt = label.version if label.time else 0
        return attempt, root[-1:] == (PACKAGE,), label.version, copy, -len(root), changed, root

    root = max(roots, key=rank, default=None)
    if root is None:
        return {}
    return {path: each for each in modules if (path := each.path_from(root))}
