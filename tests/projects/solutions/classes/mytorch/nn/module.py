"""Parameters, and the modules that hold them."""

from ..autograd import Tensor


class Parameter(Tensor):
    def __init__(self, tensor):
        super().__init__(tensor.data.copy(), requires_grad=True)


class HookHandle:
    def __init__(self, hooks):
        self.hooks = hooks

    def remove(self):
        self.hooks.pop(self, None)


class Module:
    def __init__(self):
        self.training = True
        self._buffer_names, self._hooks = set(), {}

    def __call__(self, *args, **kwargs):
        output = self.forward(*args, **kwargs)
        for hook in list(self._hooks.values()):
            hook(self, args, output)
        return output

    def register_forward_hook(self, hook):
        handle = HookHandle(self._hooks)
        self._hooks[handle] = hook
        return handle

    def register_buffer(self, name, tensor):
        self._buffer_names.add(name)
        setattr(self, name, tensor)

    def _walk(self, prefix=""):
        """Yield the path, owner, name and value of every attribute, at any depth."""
        for name, value in vars(self).items():
            yield prefix + name, self, name, value
            if isinstance(value, Module):
                yield from value._walk(f"{prefix}{name}.")

    def named_parameters(self):
        seen = set()
        for path, _, _, value in self._walk():
            if isinstance(value, Parameter) and id(value) not in seen:
                seen.add(id(value))
                yield path, value

    def parameters(self):
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self):
        for parameter in self.parameters():
            parameter.grad = None

    def train(self, mode=True):
        self.training = mode
        for value in vars(self).values():
            if isinstance(value, Module):
                value.train(mode)
        return self

    def eval(self):
        return self.train(False)

    def _saved_tensors(self):
        buffers = {
            path: value for path, owner, name, value in self._walk() if name in owner._buffer_names
        }
        return dict(self.named_parameters()) | buffers

    def state_dict(self):
        return {name: Tensor(t.data.copy()) for name, t in self._saved_tensors().items()}

    def load_state_dict(self, state):
        own = self._saved_tensors()
        missing, unexpected = sorted(own.keys() - state.keys()), sorted(state.keys() - own.keys())
        if missing or unexpected:
            raise RuntimeError(f"missing names: {missing}; unexpected names: {unexpected}")
        for name, tensor in own.items():
            if tensor.shape != state[name].shape:
                raise RuntimeError(f"{name} has the shape {tensor.shape}, not {state[name].shape}")
        for name, tensor in own.items():
            tensor.copy_(state[name])
