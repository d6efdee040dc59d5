import pytest

from tests.lab.machines.lab import Lab
from tests.lab.scenarios.cluster import Cluster
from tests.lab.stack_file import lab_settings
from tests.lab.tools import addon_images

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


@pytest.fixture(scope="session")
def real_images(official):
    """Gives the value of `mirror` with which these images are pulled, or skips the test and names those that lack."""

    def require(references):
        lacking = addon_images.missing(references)
        if lacking:
            pytest.skip(f"set {addon_images.VARIABLE} to a directory that has these images: {', '.join(lacking)}")
        mirror = lab_settings()["mirror"]
        hub = mirror["registries"]["docker.io"]
        mirror["registries"] |= {each.partition("/")[0]: hub for each in references}
        return mirror | official

    return require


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
