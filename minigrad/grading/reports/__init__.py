"""From marks to the gradebook, the pages and the files to upload."""
