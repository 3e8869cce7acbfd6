"""Run the benchmarks that are named, or all of them, each in a process of its own."""

import subprocess
import sys

NAMES = [
    "training",
    "resnet",
    "overheads",
    "growth",
    "waiting",
    "lessons",
    "looking",
    "folding",
    "grading",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    subprocess.run(
        [sys.executable, "-c", f"from benchmarks.{name} import main; main()"], check=True
    )
