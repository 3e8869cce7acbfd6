"""Prepared plans: a graph turned, once, into a flat list of NumPy calls on reused buffers.

`program.py` runs the stages in order:

    specialise   fix every shape and type
    simplify     remove work that needn't be done, by rules that `rewriting.py` applies
    backend/     choose the NumPy calls for each node, their order and their threads
    buffers      give each value its memory, by its lifetime

`cache.py` finds a program again when a model builds the same graph as before.
"""

from minigrad.plan.prepared import Plan, prepare
