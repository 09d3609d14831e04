"""Taking queued jobs and running them."""
