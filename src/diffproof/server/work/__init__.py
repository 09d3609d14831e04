"""Taking sessions from the queue, and running them."""
