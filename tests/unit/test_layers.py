import ast

from tests.lab.folders import CHECKOUT

MAY_IMPORT = {
    "catalog": set(),
    "config": {"catalog"},
    "plan": {"catalog", "config"},
    "objects": {"catalog", "config", "plan"},
    "addons": {"catalog", "config", "plan", "objects"},
    "transport": set(),
    "cli": {"catalog", "config", "plan", "objects", "transport"},
    "resources": {"catalog", "config", "plan", "objects", "transport", "args", "pulumi"},
}


def layers_imported_by(path):
    level_of_components = len(path.relative_to(CHECKOUT / "components").parts)
    for statement in ast.walk(ast.parse(path.read_text())):
        if isinstance(statement, ast.ImportFrom) and statement.level == level_of_components:
            yield from [statement.module.split(".")[0]] if statement.module else (name.name for name in statement.names)
        elif isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
            module = getattr(statement, "module", None) or statement.names[0].name
            # The wheel ships the package under another name, so it cannot import itself by this one.
            yield from (name for name in ("pulumi", "components", "tests") if module.startswith(name))


def test_imports_run_one_way():
    assert {path.parent.name for path in CHECKOUT.glob("components/*/*.py")} == set(MAY_IMPORT)
    for layer, allowed in MAY_IMPORT.items():
        for path in (CHECKOUT / "components" / layer).rglob("*.py"):
            assert set(layers_imported_by(path)) <= allowed | {layer}, path
