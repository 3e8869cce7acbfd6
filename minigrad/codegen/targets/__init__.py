"""How ops are written for each library that `to_source` can target."""
