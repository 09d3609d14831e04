"""Sessions and the journal of model replies, in a database."""
