"""From a flat graph back to source: capture, probe, group, fold, tabulate, write."""

from minigrad.codegen.source import Source, to_source

__all__ = ["Source", "to_source"]
