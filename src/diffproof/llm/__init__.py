"""Calling models: routing, retries, the budget and the journal."""
