"""The pages. They call what the API calls, behind the same guards."""
