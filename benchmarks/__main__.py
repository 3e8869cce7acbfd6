"""Run the benchmarks that are named, or all of them, each in a process of its own."""

import subprocess
import sys

from minigrad.plan.backend.threads import blas_libraries

NAMES = [
    "training",
    "resnet",
    "language",
    "overheads",
    "growth",
    "waiting",
    "lessons",
    "projects",
    "cards",
    "looking",
    "folding",
    "grading",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")
for blas in blas_libraries():
    kernels = getattr(blas, "architecture", "its own")
    print(f"BLAS: {blas.internal_api} {blas.version}, with {kernels} kernels", flush=True)
for name in sys.argv[1:] or NAMES:
    subprocess.run(
        [sys.executable, "-c", f"from benchmarks.{name} import main; main()"], check=True
    )
