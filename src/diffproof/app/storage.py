"""Opening the operator's store."""

from collections.abc import Iterator
from contextlib import contextmanager

from diffproof.domain.settings import Settings
from diffproof.store.database import locate_database, open_database
from diffproof.store.home import Home
from diffproof.store.store import Store


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    home = Home.open(settings.home)
    with open_database(locate_database(home, settings.database_url)) as engine:
        yield Store(engine, home=home)
