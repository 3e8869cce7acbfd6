"""Answers written from the notebook alone."""


# %%
@course.exercise("slide_filter")
def slide_filter(image, weights):
    kh, kw = weights.shape
    result = []
    for r in range(image.shape[0] - kh + 1):
        starts = range(image.shape[1] - kw + 1)
        result.append([(image[r : r + kh, s : s + kw] * weights).sum() for s in starts])
    return np.array(result, dtype=float)


# %%
@course.exercise("output_size")
def output_size(size, kernel, stride, padding):
    return len(range(0, size + 2 * padding - kernel + 1, stride))


# %%
@course.exercise("pad_images")
def pad_images(images, padding, fill):
    n, c, h, w = images.shape
    top, left = padding
    padded = np.full((n, c, h + 2 * top, w + 2 * left), fill, dtype=images.dtype)
    padded[:, :, top : top + h, left : left + w] = images
    return padded


# %%
@course.exercise("conv_by_loops")
def conv_by_loops(images, weight, stride):
    kh, kw = weight.shape[2:]
    rows = output_size(images.shape[2], kh, stride[0], 0)
    columns = output_size(images.shape[3], kw, stride[1], 0)
    result = np.zeros((len(images), len(weight), rows, columns))
    for n, f, r, s in np.ndindex(result.shape):
        top, left = r * stride[0], s * stride[1]
        result[n, f, r, s] = np.sum(images[n, :, top : top + kh, left : left + kw] * weight[f])
    return result


# %%
@course.exercise("im2col")
def im2col(images, kernel, stride):
    n, c, h, w = images.shape
    rows = output_size(h, kernel[0], stride[0], 0)
    columns = output_size(w, kernel[1], stride[1], 0)
    windows = np.zeros((n, c, kernel[0], kernel[1], rows, columns))
    for i in range(kernel[0]):
        for j in range(kernel[1]):
            shifted = images[:, :, i :: stride[0], j :: stride[1]]
            windows[:, :, i, j] = shifted[:, :, :rows, :columns]
    return windows


# %%
@course.exercise("apply_filters")
def apply_filters(windows, weight):
    n, c, kh, kw, rows, columns = windows.shape
    product = weight.reshape(len(weight), -1) @ windows.reshape(n, c * kh * kw, rows * columns)
    return product.reshape(n, len(weight), rows, columns)


# %%
@course.exercise("filter_gradient")
def filter_gradient(windows, grad):
    n, c, kh, kw, rows, columns = windows.shape
    x = windows.reshape(n, -1, rows * columns)
    g = grad.reshape(n, -1, rows * columns)
    return (g @ x.transpose(0, 2, 1)).sum(axis=0).reshape(-1, c, kh, kw)


# %%
@course.exercise("col2im")
def col2im(windows, size, stride):
    n, c, kh, kw, rows, columns = windows.shape
    images = np.zeros((n, c, size[0], size[1]))
    for i in range(kh):
        for j in range(kw):
            shifted = images[:, :, i :: stride[0], j :: stride[1]]
            shifted[:, :, :rows, :columns] += windows[:, :, i, j]
    return images
