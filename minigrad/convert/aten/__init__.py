"""How each of PyTorch's ATen ops is built from ours.

A rule has its op's name and arguments, with nodes for tensors. It raises `NotImplementedError`,
naming the argument, for a form that it doesn't cover.
"""

from minigrad.convert.aten import arithmetic, networks, shapes

RULES = arithmetic.RULES | networks.RULES | shapes.RULES
