"""A session as HTML: the file that `--format html` writes, and the parts that the server shares."""
