"""A module is a function with parameters. Its attributes make a tree, which we walk by name."""

from types import SimpleNamespace

from ..autograd import Tensor


class Parameter(Tensor):
    """A tensor that training should change. Being of this class is how a module knows it."""

    def __init__(self, values):
        super().__init__(values.data, requires_grad=True)


class Module:
    """Subclasses keep parameters and other modules as attributes, and define `forward`."""

    def __init__(self):
        self.training = True
        self.buffer_names = set()
        self.hooks = {}

    def __call__(self, *args, **kwargs):
        output = self.forward(*args, **kwargs)
        for hook in list(self.hooks.values()):
            hook(self, args, output)
        return output

    def register_forward_hook(self, hook):
        """Call `hook(module, args, output)` after each call, until the handle is removed."""
        key = object()
        self.hooks[key] = hook
        return SimpleNamespace(remove=lambda: self.hooks.pop(key, None))

    def register_buffer(self, name, values):
        """Keep a tensor that is saved with the parameters, but is not trained."""
        self.buffer_names.add(name)
        setattr(self, name, values)

    def named_tensors(self, prefix=""):
        """Yield every parameter and buffer in the tree, with its dotted path."""
        for name, value in vars(self).items():
            if isinstance(value, Module):
                yield from value.named_tensors(f"{prefix}{name}.")
            elif isinstance(value, Parameter) or name in self.buffer_names:
                yield prefix + name, value

    def named_parameters(self):
        seen = set()  # a parameter that two layers share must be stepped only once
        for name, value in self.named_tensors():
            if isinstance(value, Parameter) and value not in seen:
                seen.add(value)
                yield name, value

    def parameters(self):
        return [p for _, p in self.named_parameters()]

    def zero_grad(self):
        for p in self.parameters():
            p.grad = None

    def train(self, mode=True):
        self.training = mode
        for value in vars(self).values():
            if isinstance(value, Module):
                value.train(mode)
        return self

    def eval(self):
        return self.train(False)

    def state_dict(self):
        return {name: value.detach() for name, value in self.named_tensors()}

    def load_state_dict(self, state):
        """Copy values into the tensors that we have, since an optimiser may be holding them."""
        own = dict(self.named_tensors())
        if own.keys() != state.keys():
            raise RuntimeError(f"Missing or unexpected: {sorted(own.keys() ^ state.keys())}")
        for name, value in own.items():
            if value.shape != state[name].shape:
                raise RuntimeError(f"{name} has the shape {value.shape}, not {state[name].shape}.")
        for name, value in own.items():
            value.copy_(state[name])


class ModuleList(Module):
    """A list that the tree can see into: its modules are attributes named "0", "1", ..."""

    def __init__(self, modules):
        super().__init__()
        self.items = list(modules)
        for position, module in enumerate(self.items):
            setattr(self, str(position), module)

    def __getitem__(self, position):
        return self.items[position]

    def __len__(self):
        return len(self.items)


class Sequential(ModuleList):
    def __init__(self, *modules):
        super().__init__(modules)

    def forward(self, x):
        for module in self.items:
            x = module(x)
        return x
