"""Static checks, which need no model. Each reports only what the change introduced."""
