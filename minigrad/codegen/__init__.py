"""From a flat graph back to source: capture, generalise, group, fold, tabulate, emit."""

from minigrad.codegen.source import Source, to_source

__all__ = ["Source", "to_source"]
