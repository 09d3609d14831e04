"""Finds code that uses a removed definition, or calls one whose signature changed."""
