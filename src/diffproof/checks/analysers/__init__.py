"""Other programs that look for bugs, each run on copies of the files before and after."""
