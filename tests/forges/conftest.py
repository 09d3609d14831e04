from tests.support.forges.fixtures import *  # noqa: F403
