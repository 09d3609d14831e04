"""A code reviewer that shows its evidence: models propose, code decides."""
