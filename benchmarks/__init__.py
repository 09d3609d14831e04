"""Speed, measured as ratios so that the results carry from one machine to another."""
