"""Pictures of values and graphs, and the widgets built on them."""
