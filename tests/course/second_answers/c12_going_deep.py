"""Answers written from the notebook alone."""


# %%
@course.exercise("gradient_sizes")
def gradient_sizes(loss, nodes, feeds):
    grads = mg.Executor(mg.gradients(loss, nodes)).run(feeds)
    return [np.sqrt(np.mean(grad**2)) for grad in grads]


# %%
@course.exercise("moments")
def moments(x, axes):
    centre = mean(x, axis=axes, keepdims=True)
    return centre, mean((x - centre) ** 2, axis=axes, keepdims=True)


# %%
@course.exercise("normalize")
def normalize(x, centre, variance, eps):
    return (x - centre) / mg.sqrt(variance + eps)


# %%
@course.exercise("running_average")
def running_average(average, latest, momentum):
    return (1 - momentum) * average + momentum * latest


# %%
@course.exercise("residual_block")
def residual_block(self, x):
    branch = x
    for layer in (self.conv1, self.bn1, self.act1, self.conv2, self.bn2):
        branch = layer(branch)
    return self.act2(self.downsample(x) + branch)


# %%
@course.exercise("shortcut")
def shortcut(inputs, outputs, stride):
    if inputs != outputs or stride > 1:
        conv = nn.Conv2d(inputs, outputs, 1, stride=stride, bias=False)
        return nn.Sequential(conv, nn.BatchNorm2d(outputs))
    return nn.Identity()


# %%
@course.exercise("dropout")
def dropout(x, p):
    keep = 1 - p
    return random_mask(x, keep) / keep * x
