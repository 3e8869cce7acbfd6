"""One file for each chapter: its exercises with their checks, hints and known mistakes."""
