# %%
@course.exercise("count_costs")
def count_costs(output):
    mults, size = 0, 0
    for node in toposort([output]):
        if isinstance(node, nn.Parameter):
            size += node.data.nbytes
        elif node.name == "matmul":
            mults += math.prod(node.shape) * node.inputs[0].shape[-1]
        elif node.name == "conv2d":
            mults += math.prod(node.shape) * math.prod(node.inputs[1].shape[1:])
    return mults, size


# %%
@course.exercise("quantize")
def quantize(weight, bits):
    top = 2 ** (bits - 1) - 1
    biggest = np.abs(weight).max(axis=tuple(range(1, weight.ndim)), keepdims=True)
    scales = biggest / top
    scales[biggest == 0] = 1
    return np.round(weight / scales).astype(np.int8), scales


# %%
@course.exercise("pruning_masks")
def pruning_masks(weights, fraction):
    flat = np.concatenate([np.abs(w).ravel() for w in weights])
    keep = np.ones(len(flat), bool)
    keep[np.argsort(flat)[: int(fraction * len(flat))]] = False
    masks, at = [], 0
    for w in weights:
        masks.append(keep[at : at + w.size].reshape(w.shape))
        at += w.size
    return masks


# %%
@course.exercise("remove_units")
def remove_units(first, second, keep):
    w1, w2 = first.weight.data, second.weight.data
    importance = np.linalg.norm(w1, axis=1) * np.linalg.norm(w2, axis=0)
    best = np.argsort(-importance)[:keep]
    a, b = nn.Linear(w1.shape[1], keep), nn.Linear(keep, w2.shape[0])
    a.weight.data, a.bias.data = w1[best], first.bias.data[best]
    b.weight.data, b.bias.data = w2[:, best], second.bias.data.copy()
    return a, b


# %%
@course.exercise("distillation_loss")
def distillation_loss(student, teacher, temperature):
    target = stop_gradient(softmax(teacher / temperature))
    return cross_entropy(student / temperature, target) * temperature**2


# %%
@course.exercise("with_new_head")
def with_new_head(model, name, classes):
    new = copy.deepcopy(model)
    new.requires_grad_(False)
    new.eval()
    setattr(new, name, nn.Linear(getattr(new, name).weight.shape[1], classes))
    return new


# %%
class Lora(nn.Module):
    def __init__(self, base, rank):
        super().__init__()
        outs, ins = base.weight.shape
        base.requires_grad_(False)
        self.base = base
        self.down = nn.Linear(ins, rank, bias=False)
        self.up = nn.Linear(rank, outs, bias=False)
        self.up.weight.data = np.zeros((outs, rank))

    def forward(self, x):
        return self.base(x) + self.up(self.down(x))


@course.exercise("lora_layer")
def lora_layer(base, rank):
    return Lora(base, rank)


# %%
@course.exercise("merge_layer")
def merge_layer(layer):
    outs, ins = layer.base.weight.shape
    new = nn.Linear(ins, outs, bias=layer.base.bias is not None)
    new.weight.data = layer.base.weight.data + layer.up.weight.data @ layer.down.weight.data
    if layer.base.bias is not None:
        new.bias.data = layer.base.bias.data.copy()
    return new
