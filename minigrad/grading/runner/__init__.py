"""From answers to marks: workers give each submission to nbval, whose kernel marks it."""
