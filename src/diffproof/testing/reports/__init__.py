"""Readers for the report formats that many test runners share."""
