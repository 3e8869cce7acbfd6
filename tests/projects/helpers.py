"""The solutions to the projects, and changed copies of them."""

from pathlib import Path

from minigrad.course import stages

SOLUTIONS = Path(__file__).with_name("solutions")
DESIGNS = sorted(path.name for path in SOLUTIONS.iterdir() if path.is_dir())
STAGES = [stage for project in stages.projects() for stage in project.stages]


def solution(design="closures"):
    """Return the folder of one solution's package."""
    return SOLUTIONS / design / "mytorch"


# Project 1 of the model solution, as the text of a single `__init__.py`.
ONE_FILE = "".join(
    (solution() / name).read_text("utf-8") for name in ("graph.py", "scalar.py")
).replace("from .graph import topological_order", "")
# A first try at it, with one wrong line.
BEGUN = """class Value:
    def __init__(self, data):
        self.data, self.grad = data, 0.0
    def __add__(self, other):
        return Value(self.data - other.data)  # <b id=planted>
"""


def write_package(folder, files):
    """Write texts, by paths such as "mytorch/scalar.py", into a folder. Return the package."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "mytorch"


def edited(file, old, new, design="closures"):
    """Return a solution's files with one piece of text replaced."""
    files, name = stages.read_package(solution(design)), f"mytorch/{file}"
    assert files[name].count(old) == 1, (design, file, old)
    return files | {name: files[name].replace(old, new)}
