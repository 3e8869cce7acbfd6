"""From a class's download to each student's answers. Nothing here runs a student's code."""
