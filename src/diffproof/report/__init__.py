"""Renderers. Each turns a stored record into text and decides nothing."""
