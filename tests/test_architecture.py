import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import factfill

ROOT = Path(factfill.__file__).parent
LAYERS = [
    "errors", "array_types", "runtime", "graph", "storage", "io", "results", "text", "scoring",
    "embeddings", "rules", "extraction", "schema", "features", "candidates", "stacking",
    "calibration", "evaluation", "distributed", "pipeline", "inference", "api", "demo", "web",
    "cli",
]  # fmt: skip
TREES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in ROOT.rglob("*.py")
}


def get_layer(path):
    return Path(path.split("/")[0]).stem


def list_imports(tree):
    """Return the dotted name of everything that `tree` imports, inside functions too."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [prefix + alias.name for alias in node.names]
    return names


def find_importers(pattern):
    return {
        path
        for path, tree in TREES.items()
        if any(re.match(pattern, n) for n in list_imports(tree))
    }


def test_every_module_has_a_layer():
    assert set(map(get_layer, TREES)) - {"__init__", "__main__"} == set(LAYERS)


def test_layers_import_only_lower_layers():
    violations = []
    for path, tree in TREES.items():
        for name in list_imports(tree) if get_layer(path) in LAYERS else ():
            package, layer, *_ = f"{name}.".split(".")
            if package == "factfill" and layer != "__version__":
                # The package's own public names load the API.
                height = LAYERS.index(layer if layer in LAYERS else "api")
                if height > LAYERS.index(get_layer(path)):
                    violations.append(f"{path} imports {name}")
    assert violations == []


@pytest.mark.parametrize(
    ("pattern", "expected_modules"),
    [
        (r"numba\.(core|cpython|np|misc)", {"runtime/numba_internals.py"}),
        (r"ray\._private", {"distributed/ray_client.py"}),
        (r"unittest", set()),
        (r"sqlite3", {"storage/label_database.py", "storage/review_labels.py"}),
    ],
)
def test_restricted_imports_are_confined(pattern, expected_modules):
    assert find_importers(pattern) == expected_modules


def test_feature_extractors_cannot_import_the_holdout():
    importers = set(map(get_layer, find_importers(r"factfill\.graph\.(splits|delta|building)")))
    assert "stacking" in importers
    assert not importers & {"features", "rules", "extraction", "schema"}


def test_library_strings_name_no_command_line_option():
    violations = [
        f"{path}: {node.value!r}"
        for path, tree in TREES.items()
        if get_layer(path) != "cli"
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        # A whole quoted command, such as `factfill train --json`, is a reference to it.
        if re.search(r"(?<![\w-])--[a-z]", re.sub(r'[`"](factfill|ray) [^`"]*', "", node.value))
    ]
    assert violations == []


def test_public_docstrings_name_every_parameter():
    functions = [getattr(factfill, name) for name in factfill.__all__]
    functions += [each for name, each in vars(factfill.TrainedModel).items() if name[0] != "_"]
    undocumented = [
        f"{function.__name__}({parameter})"
        for function in filter(inspect.isfunction, functions)
        for parameter in inspect.signature(function).parameters
        if parameter != "self"
        and not re.search(rf"`{parameter}`|\b{parameter}[:=,]", function.__doc__)
    ]
    assert undocumented == []


def test_command_line_starts_without_numba_or_polars():
    code = "import sys, factfill.cli.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "factfill.cli" in modules
    assert not {"numba", "polars"} & set(modules)
