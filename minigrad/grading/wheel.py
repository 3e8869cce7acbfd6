"""The installed package as a wheel, so that a hand-out brings the release that it was made with.

A build tool would need the source tree and a network, and an instructor may have neither.
"""

from __future__ import annotations

import base64
import functools
import hashlib
import importlib.metadata
import io
import re
import zipfile
from collections.abc import Mapping

from minigrad import __version__
from minigrad.course.editions import NOTEBOOKS, PACKAGE, names

WHEEL = "Wheel-Version: 1.0\nGenerator: minigrad\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@functools.cache
def package_files() -> dict[str, bytes]:
    """Return the package's files and its notebooks, by their paths in a wheel."""
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*")}
    paths = {n: p for n, p in paths.items() if not re.search(r"(^|/)(\.|__pycache__|notebooks)", n)}
    paths |= {f"notebooks/{name}.ipynb": NOTEBOOKS / f"{name}.ipynb" for name in names()}
    return {
        f"minigrad/{n}": path.read_bytes() for n, path in sorted(paths.items()) if path.is_file()
    }


def version() -> str:
    """Return the release and a digest of its files, so that pip sees any correction as new."""
    return f"{__version__}+g{hashlib.sha256(record(package_files()).encode()).hexdigest()[:7]}"


def wheel() -> tuple[str, bytes]:
    """Return the wheel's file name and its content."""
    stamp, installed = version(), importlib.metadata.distribution("minigrad")
    metadata = installed.read_text("METADATA") or ""
    about = {
        "METADATA": re.sub(r"(?m)^Version: .*", f"Version: {stamp}", metadata, count=1),
        "WHEEL": WHEEL,
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }
    info = f"minigrad-{stamp}.dist-info"
    files = package_files() | {f"{info}/{name}": text.encode() for name, text in about.items()}
    files[f"{info}/RECORD"] = f"{record(files)}{info}/RECORD,,\n".encode()
    return f"minigrad-{stamp}-py3-none-any.whl", zipped(files)


def record(files: Mapping[str, bytes]) -> str:
    """List files with their hashes and sizes, as a wheel does."""
    hashes = (base64.urlsafe_b64encode(hashlib.sha256(c).digest()) for c in files.values())
    return "".join(
        f"{name},sha256={digest.decode().rstrip('=')},{len(files[name])}\n"
        for name, digest in zip(files, hashes, strict=True)
    )


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Return a zip of these files, in which the scripts are marked as executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
