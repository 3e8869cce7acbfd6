"""Cut the text that minigrad ships from the R package janeaustenr.

Usage: python scripts/cut_text.py PATH/TO/janeaustenr/data/Rdata.rdb

Debian's r-cran-janeaustenr has that file, under /usr/lib/R/site-library.
"""

import gzip
import io
import re
import struct
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

TARGET = Path(__file__).parents[1] / "minigrad" / "data" / "novels" / "austen.txt.gz"
TITLES = ["pride and prejudice", "persuasion"]


def novels(database: bytes) -> Iterator[list[str]]:
    """Yield the lines of each novel. R keeps each as four bytes of length and a zlib stream."""
    while database:
        inflater = zlib.decompressobj()
        yield strings(io.BytesIO(inflater.decompress(database[4:])))
        database = inflater.unused_data


def strings(stream: io.BytesIO) -> list[str]:
    """Read a vector of strings, in version 3 of R's serialisation."""

    def integer() -> int:
        return struct.unpack(">i", stream.read(4))[0]

    def string() -> str:
        return stream.read(integer()).decode()

    stream.seek(14)  # past the format's mark and three version numbers
    string()  # the name of the encoding
    integer()  # the vector's flags
    return [(integer(), string())[1] for _ in range(integer())]


def paragraphs(lines: list[str]) -> list[str]:
    """Join each paragraph into one line, without the underscores that mark italics."""
    text = "\n".join(line.strip() for line in lines).replace("_", "")
    return [" ".join(paragraph.split()) for paragraph in re.split(r"\n{2,}", text.strip())]


def main(database: Path) -> None:
    """Write the chosen novels as one file."""
    by_title = {lines[0].lower(): lines for lines in novels(database.read_bytes())}
    text = "".join(f"{line}\n" for title in TITLES for line in paragraphs(by_title[title]))
    TARGET.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
