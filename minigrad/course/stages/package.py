"""Reading the student's package. Nothing here, or anywhere in the course, writes to it."""

from __future__ import annotations

import os
from importlib.util import decode_source
from pathlib import Path

from minigrad.course.stages.worker import PACKAGE
from minigrad.files import PathLike

MOST_FILES, MOST_BYTES = 200, 2 * 2**20


def read_package(folder: PathLike) -> dict[str, str]:
    """Return the text of each module in a folder, by a path such as "mytorch/nn/linear.py".

    Links are not followed, and what can't be imported by its name, such as an editor's backup,
    is left out. A folder that can't be read gives a ValueError that is written for the student.
    """
    files: dict[str, str] = {}
    size = 0
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(filter(str.isidentifier, folders))
        for path in (Path(root, name) for name in sorted(names)):
            is_module = path.suffix == ".py" and path.stem.isidentifier()
            if not is_module or path.is_symlink() or not path.is_file():
                continue
            name = f"{PACKAGE}/{path.relative_to(folder).as_posix()}"
            try:
                size += path.stat().st_size
                if len(files) == MOST_FILES or size > MOST_BYTES:
                    raise ValueError(
                        f"`{PACKAGE}/` has more than {MOST_FILES} Python files, or more than "
                        f"{MOST_BYTES >> 20} MB of them. Move out what isn't your own code."
                    )
                files[name] = decode_source(path.read_bytes())
            except (UnicodeError, SyntaxError):
                raise ValueError(f"`{name}` is not in UTF-8. Save it again as UTF-8.") from None
            except OSError as error:
                raise ValueError(f"`{name}` can't be read: {error.strerror}.") from None
    return files
