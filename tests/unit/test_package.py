import re

from tests.lab.folders import CHECKOUT


def test_the_package_never_imports_itself_or_the_tests_by_name():
    """The wheel ships it as pulumi_slipway. import-linter holds its layers, which are in pyproject.toml."""
    files = list(CHECKOUT.glob("components/**/*.py"))
    absolute = re.compile(r"(?m)^\s*(from|import) (components|tests)\b")
    assert files and [path for path in files if absolute.search(path.read_text())] == []
