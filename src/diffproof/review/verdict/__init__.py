"""From findings, gaps and the teams' decisions to the review's verdict."""
