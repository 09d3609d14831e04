"""Clients for the forges that host pull requests.

`base.py` is the client of one repository. `provider.py` is what each forge's folder supplies, and
`registry.py` lists the forges. No code outside a forge's folder depends on which forge it is.
"""
