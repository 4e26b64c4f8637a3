"""The lab stands alone and stays small, and imports point one way."""

import ast
import graphlib
import sys
from collections import defaultdict

import pytest
from conftest import ROOT

LAB_FILES = {
    "lab_rbm": ["rbm", "__init__", "cd_k", "model", "units", "figures", "files"],
    "lab_rica": [
        "run_soft_ica",
        "__init__",
        "zca2",
        "soft_ica_cost",
        "check_gradient",
        "patches",
        "output",
    ],
}
SCRIPTS = {f"{package}.{names[0]}" for package, names in LAB_FILES.items()}
LAB = {f"{package}.{name}" for package, names in LAB_FILES.items() for name in names}
FILES = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.glob("lab_*/**/*.py")}


def imported(module):
    """The project's modules by their full names, and other packages by their first."""
    names = set()
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    if module in SCRIPTS:  # The one exception: a script hands its flags over.
        names.remove(f"{module.split('.')[0]}.workbench.command_line")
    others = {name.split(".")[0] for name in names if not name.startswith("lab_")}
    return names & FILES.keys(), others - sys.stdlib_module_names


def folder(module):
    if module in LAB:
        return f"the lab {module.split('.')[0]}"
    if module == "lab_common.hand_in":
        return "a front end"
    return module.rpartition(".")[0]


@pytest.mark.parametrize("package", LAB_FILES)
def test_a_lab_is_small_and_needs_only_the_three_libraries(package):
    modules = {f"{package}.{name}" for name in LAB_FILES[package]}
    assert sum(len(FILES[module].read_text("utf-8").splitlines()) for module in modules) <= 400
    for module in modules:
        ours, others = imported(module)
        assert ours <= modules
        assert others <= {"numpy", "scipy", "matplotlib"}


def test_imports_point_one_way_between_files_and_between_folders():
    files = {module: imported(module)[0] for module in FILES}
    folders = defaultdict(set)
    for module, names in files.items():
        assert {name.split(".")[0] for name in names} <= {"lab_common", module.split(".")[0]}
        folders[folder(module)] |= {folder(name) for name in names} - {folder(module)}
    for graph in (files, folders):
        graphlib.TopologicalSorter(graph).prepare()  # Raises on a cycle.
