"""Running the repository's checks, reproducing a claim with a test, and testing a patch."""
