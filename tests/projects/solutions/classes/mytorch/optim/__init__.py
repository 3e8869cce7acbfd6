from . import lr_scheduler
from .optimizers import SGD, Adam, AdamW
