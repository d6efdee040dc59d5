import pytest

from tests.lab.machines.lab import Lab
from tests.lab.scenarios.cluster import Cluster

#: These need both cores, and `./dev test` runs the tests without hosts beside those that come first.
LAST = ("test_ha_cluster", "test_upgrade")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem in LAST)


@pytest.fixture(scope="session")
def lab():
    lab = Lab("test")
    # What a test run that was killed has left.
    lab.remove()
    yield lab
    lab.remove()


@pytest.fixture(scope="module")
def new_cluster(lab, tmp_path_factory):
    """Gives blank hosts, and an empty stack of the lab's settings for them. Any earlier hosts go."""

    def make(*names, hosts=(), **changes):
        """`hosts` has the options of those that are not the usual ones."""
        lab.remove()
        for name in hosts:
            lab.build(name, **hosts[name])
        lab.start(*{*names, *hosts})
        return Cluster(lab, tmp_path_factory.mktemp("stack"), names, changes)

    return make
