"""Prepared plans: a graph turned, once, into a flat list of NumPy calls on reused buffers.

`program.py` runs the stages in order:

    specialise   fix every shape and type
    simplify     expand big ops into small ones, and remove work that needn't be done
                 (`pairing.py` and `winograd.py` find cheaper ways to convolve)
    split        cut the batch into shards, for threads and for the cache
    schedule     put the nodes in an order
    lower        choose the NumPy calls for each node (`blas.py` sizes the matrix products)
    buffers      give each value its memory, by its lifetime
"""

from minigrad.plan.prepared import Plan, prepare

__all__ = ["Plan", "prepare"]
