"""The routes. Each says, by the type of its caller, which role it needs."""
