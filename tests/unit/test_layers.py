import ast

from tests.lab.folders import CHECKOUT

MAY_IMPORT = {
    "catalog": set(),
    "config": {"catalog"},
    "plan": {"catalog", "config"},
    "reading": set(),
    "addons": {"catalog", "config", "plan", "reading"},
    "transport": set(),
    "importer": {"catalog", "config", "plan"},
    "mirror": {"catalog", "config", "plan", "reading", "addons"},
    "cli": {"catalog", "config", "plan", "addons", "transport", "mirror", "importer"},
    "resources": {"catalog", "config", "plan", "addons", "transport", "args", "pulumi"},
}


def layers_imported_by(path):
    for statement in ast.walk(ast.parse(path.read_text())):
        if isinstance(statement, ast.ImportFrom) and statement.level == 2:
            yield from [statement.module.split(".")[0]] if statement.module else (name.name for name in statement.names)
        elif isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
            module = getattr(statement, "module", None) or statement.names[0].name
            # The wheel ships the package under another name, so it cannot import itself by this one.
            yield from (name for name in ("pulumi", "components", "tests") if module.startswith(name))


def test_imports_run_one_way():
    files = list(CHECKOUT.glob("components/*/*.py"))
    assert {path.parent.name for path in files} == set(MAY_IMPORT)
    for path in files:
        assert set(layers_imported_by(path)) <= MAY_IMPORT[path.parent.name], path
