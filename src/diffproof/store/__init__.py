"""Everything that is kept between runs: the database, and the state folder."""
