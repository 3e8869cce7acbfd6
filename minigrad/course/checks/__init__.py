"""What checks are written with: a `Trial` of one answer, and the cases that chapters share."""
