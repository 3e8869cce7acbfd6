"""What training needs besides a model."""

from . import data
