"""What `diffproof init` writes: the policy, and the files that it offers. See `offers.py`."""
