"""External programs that look for bugs, run on copies of the files before and after a change.

To add one, write a file with an `Analyser` (see base.py) and list it in registry.py.
"""
