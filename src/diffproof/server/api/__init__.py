"""The JSON API. The type of each route's `who` parameter says which role the route requires."""
