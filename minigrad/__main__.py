"""Lets `python -m minigrad` stand in for the `minigrad` command."""

from minigrad.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
