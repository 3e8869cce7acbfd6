"""Answers written from the notebook alone."""


# %%
@course.exercise("tile")
def tile(maps, gap, fill):
    rows, columns, height, width = maps.shape
    picture = np.full(
        (rows * (height + gap) - gap, columns * (width + gap) - gap), fill, dtype=float
    )
    for r, c in np.ndindex(rows, columns):
        top, left = r * (height + gap), c * (width + gap)
        picture[top : top + height, left : left + width] = maps[r, c]
    return picture


# %%
@course.exercise("colour_limits")
def colour_limits(values):
    good = values[np.isfinite(values)]
    if not good.any():
        return 0, 1
    reach = max(abs(good.min()), abs(good.max()))
    return (-reach if good.min() < 0 else 0), reach


# %%
@course.exercise("pixels_read")
def pixels_read(position, size, kernel, stride, padding, dilation):
    pixels = position * stride - padding + dilation * np.arange(kernel)
    return list(pixels[(pixels >= 0) & (pixels < size)])


# %%
@course.exercise("field_size")
def field_size(layers):
    width = 1
    for kernel, stride in reversed(layers):
        width = (width - 1) * stride + kernel
    return width


# %%
@course.exercise("saliency_of")
def saliency_of(scores, images, target):
    slope = mg.gradients(mg.sum(scores[:, target]), images)
    return mg.max(mg.abs(slope), axis=1)


# %%
@course.exercise("occlusion_drops")
def occlusion_drops(score, image, size, stride, fill):
    whole = score(image)
    drops = []
    for top in range(0, image.shape[1] - size + 1, stride):
        drops.append([])
        for left in range(0, image.shape[2] - size + 1, stride):
            covered = image.copy()
            covered[:, top : top + size, left : left + size] = fill
            drops[-1].append(whole - score(covered))
    return np.array(drops)


# %%
@course.exercise("class_activation")
def class_activation(maps, grads):
    total = sum(one * grad.mean() for one, grad in zip(maps, grads, strict=True))
    return np.where(total > 0, total, 0)
