"""Frozen records and pure functions. The only I/O here is the cache of compiled secret rules."""
