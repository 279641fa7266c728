"""What may import what, and what a wheel holds."""

import ast
import shutil
import subprocess
import sys
import zipfile
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_IMPORT = {
    "core": set(),
    "ingest": {"core"},
    "models": {"core"},
    "storage": {"core"},
    "triage": {"core"},
    "agents": {"triage", "models", "storage", "core"},
    "trainer": {"ingest", "models", "storage", "core"},
    "web": {"ingest", "triage", "storage", "core"},
    "cli": {"agents", "core", "ingest", "models", "storage", "trainer", "triage", "web"},
}
FOREIGN = {
    "models": {"alembic", "faust", "kafka", "psycopg", "sqlalchemy"},
    "ingest": {"sqlalchemy", "torch"},
    "storage": {"faust", "kafka", "torch"},
    "web": {"torch"},
}
LITTER = shutil.ignore_patterns("__pycache__", ".*")


def imports(folder):
    """Each file, with the full name of each thing that it imports, at the top or in a function."""
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(("tocsin", *path.parent.relative_to(ROOT).parts))
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    found = [(path, name.split(".")) for path, name in imports(folder)]
    ours = {folder, *MAY_IMPORT[folder]}
    assert found
    assert [(path, name) for path, name in found if name[0] == "tocsin" and name[1] not in ours] == []
    assert [(path, name) for path, name in found if name[0] in FOREIGN.get(folder, ())] == []


def test_help_imports_no_heavy_library():
    script = "from tocsin.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-Ximporttime", "-c", script, "--help"], capture_output=True, text=True
    )
    assert done.returncode == 0 and "doctor" in done.stdout, done.stderr[-2000:]
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "fastapi",
        "faust",
        "kafka",
        "numpy",
        "pydantic",
        "sqlalchemy",
        "torch",
        "transformers",
    }


def test_the_wheel_holds_every_module_and_data_file_and_nothing_else(tmp_path):
    source = tmp_path / "source"
    for folder in MAY_IMPORT:
        shutil.copytree(ROOT / folder, source / folder, ignore=LITTER)
    wanted = {f"tocsin/{path.relative_to(source).as_posix()}" for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    done = subprocess.run([sys.executable, "-c", build], cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def test_the_image_and_the_type_check_take_every_folder():
    folders = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"benchmarks", "tests"}
    assert folders == set(MAY_IMPORT)
    assert {f"!{folder}" for folder in folders} <= set((ROOT / ".dockerignore").read_text().split())
    assert f"SOURCE := {' '.join(sorted(folders))}\n" in (ROOT / "Makefile").read_text()
