"""Answers written from the notebook alone."""


# %%
@course.exercise("max_pool")
def max_pool(self, images):
    return self.windows(images, -np.inf).max(axis=2).max(axis=2)


# %%
@course.exercise("winning_positions")
def winning_positions(windows):
    n, c, kh, kw, rows, columns = windows.shape
    return np.argmax(windows.reshape(n, c, kh * kw, rows, columns), axis=2)


# %%
@course.exercise("route_to_winners")
def route_to_winners(grad, positions, kernel):
    n, c, rows, columns = grad.shape
    kh, kw = kernel
    windows = np.zeros((n, c, kh, kw, rows, columns))
    for i in range(kh):
        for j in range(kw):
            windows[:, :, i, j] = grad * (positions == i * kw + j)
    return windows


# %%
@course.exercise("avg_pool")
def avg_pool(self, images):
    windows = self.windows(images, 0)
    return windows.sum(axis=(2, 3)) / (windows.shape[2] * windows.shape[3])


# %%
@course.exercise("avg_unpool")
def avg_unpool(self, grad, images):
    kh, kw = self.kernel
    shares = grad[:, :, None, None] * np.ones((kh, kw, 1, 1)) / (kh * kw)
    return self.fold(shares, images)


# %%
@course.exercise("flatten_maps")
def flatten_maps(maps):
    _, c, h, w = maps.shape
    return mg.reshape(maps, (-1, c * h * w))


# %%
@course.exercise("lenet")
def lenet():
    layers = []
    for before, after in [(1, 6), (6, 16)]:
        layers += [nn.Conv2d(before, after, 5), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Linear(256, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(84, 10))
