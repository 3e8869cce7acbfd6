"""What the library's own layers share."""

from __future__ import annotations

from minigrad.nn.module import Module


class Layer(Module):
    """A basic building block. It keeps its constructor's arguments under their own names."""

    # Whether `torch.nn` has a layer of this name, with the same arguments.
    in_pytorch = True

    def extra_repr(self) -> str:
        settings = {k: v for k, v in vars(self).items() if k[0] != "_" and k != "training"}
        return ", ".join(f"{name}={value}" for name, value in settings.items())
