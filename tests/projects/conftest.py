# These are students' packages, which only the checks import.
collect_ignore = ["solutions"]
