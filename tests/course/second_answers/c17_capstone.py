"""Answers written from the notebook alone."""


# %%
@course.exercise("choose_held_out")
def choose_held_out(labels, fraction, random):
    held = np.zeros(len(labels), dtype=bool)
    for label in set(labels):
        places = np.where(labels == label)[0]
        random.shuffle(places)
        held[places[: math.ceil(fraction * len(places))]] = True
    return held


# %%
@course.exercise("shift_images")
def shift_images(images, moves):
    result = np.zeros_like(images)
    for n, (down, right) in enumerate(moves):
        moved = np.roll(images[n], (down, right), axis=(1, 2))
        if down >= 0:
            moved[:, :down] = 0
        else:
            moved[:, down:] = 0
        if right >= 0:
            moved[:, :, :right] = 0
        else:
            moved[:, :, right:] = 0
        result[n] = moved
    return result


# %%
@course.exercise("mirror_images")
def mirror_images(images, chosen):
    result = images.copy()
    for n in range(len(images)):
        if chosen[n]:
            result[n] = np.flip(images[n], axis=2)
    return result


# %%
@course.exercise("my_network")
def my_network(channels, size, classes):
    layers = []
    for before, after in [(channels, 8), (8, 16)]:
        layers += [
            nn.Conv2d(before, after, 3, padding=1),
            nn.MaxPool2d(2),
            nn.BatchNorm2d(after),
            nn.ReLU(),
        ]
    features = 16 * (size // 4) ** 2
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(features, 64),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.Linear(64, classes),
    )


# %%
@course.exercise("confusion_matrix")
def confusion_matrix(labels, guesses, classes):
    table = np.zeros((classes, classes), dtype=int)
    for label, guess in zip(labels, guesses, strict=True):
        table[label, guess] += 1
    return table


# %%
@course.exercise("precision_and_recall")
def precision_and_recall(matrix):
    precision, recall = [], []
    for c in range(len(matrix)):
        said, present = matrix[:, c].sum(), matrix[c].sum()
        precision.append(matrix[c, c] / said if said else 0)
        recall.append(matrix[c, c] / present if present else 0)
    return np.array(precision), np.array(recall)


# %%
@course.exercise("worst_mistakes")
def worst_mistakes(probabilities, labels):
    wrong = [i for i in range(len(labels)) if probabilities[i].argmax() != labels[i]]
    return np.array(sorted(wrong, key=lambda i: probabilities[i, labels[i]]), dtype=int)
