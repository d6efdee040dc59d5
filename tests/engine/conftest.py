import pytest

from tests.pulumi_stack import Stack


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path)
