"""The plotting behind the notebooks, so that their cells can stay short."""
