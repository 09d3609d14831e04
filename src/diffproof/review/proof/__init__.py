"""Reproducing a finding with a failing test, and testing a patch for it."""
