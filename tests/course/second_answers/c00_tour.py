"""Answers written from the notebook alone."""


# %%
@course.exercise("accuracy")
def accuracy(scores, labels):
    right = 0
    for row, label in zip(scores, labels, strict=True):
        if np.argmax(row) == label:
            right += 1
    return right / len(labels)
