"""Well-known networks, built from minigrad's own layers."""

from minigrad.models.classic import lenet

__all__ = ["lenet"]
