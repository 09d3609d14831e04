"""From the specialists' claims to ranked findings: ground, merge, verify and rank."""
