"""The package as a user gets it: installed with pip in a new environment, and run offline."""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from uv import find_uv_bin

from srlfast import store
from srlfast.kernels.cpu import targets
from support import ROOT, failure

TOP_LEVEL = "kernels", "export", "bench"
# Runs the CLI with the network blocked. If READ_ONLY is set, every write fails too.
GUARD = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def audit(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("used the network")
    if event == "import" and args[0] == "onnxruntime":  # its uploader is native, and unseen here
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    writes = event == "os.mkdir" or event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes and os.environ["READ_ONLY"] and not isinstance(args[0], int):
        raise PermissionError(13, "Read-only file system", args[0])
sys.addaudithook(audit)
import srlfast.cli
assert srlfast.__file__.startswith(sys.prefix), srlfast.__file__
sys.exit(srlfast.cli.main(sys.argv[1:]))
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = tmp_path_factory.mktemp("clone") / "srlfast"
    junk = shutil.ignore_patterns("__pycache__")
    for name in "srlfast", *TOP_LEVEL:
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=junk)
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in ["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Test"]:
        subprocess.run(["git", *command], cwd=copy, check=True)
    return copy


def install_package(source, python_version, directory):
    """Install `source` with its latest dependencies. Returns the interpreter and package paths."""
    environment = directory / "venv"
    command = [find_uv_bin(), "venv", "-q", "--python", python_version, environment]
    subprocess.run(command, cwd=directory, check=True)
    python = shutil.which("python", path=environment / ("Scripts" if os.name == "nt" else "bin"))
    pip("--python", python, "install", "--no-compile", source)
    (package_directory,) = environment.glob("[Ll]ib/**/site-packages/srlfast")
    return python, package_directory


def run_guarded(python, directory, *arguments, read_only=False):
    result = subprocess.run(
        [python, "-I", "-c", GUARD, *map(str, arguments)],
        cwd=directory,
        env=os.environ | {"READ_ONLY": "1" * read_only},
        capture_output=True,
        text=True,
    )
    return result.returncode, result.stdout, result.stderr


def assert_parses_example(python, directory, *options, read_only=False):
    arguments = "parse", "--text=Mia fixed the fence.", "--device=cpu", *options
    status, stdout, stderr = run_guarded(python, directory, *arguments, read_only=read_only)
    assert (status, stderr) == (0, "")
    assert json.loads(stdout)["sentences"][0]["frames"][0]["text"] == "fixed"


def assert_package_is_complete(package_directory):
    actual = {path.relative_to(package_directory) for path in package_directory.rglob("*.py")}
    expected = {path.relative_to(ROOT / "srlfast") for path in (ROOT / "srlfast").rglob("*.py")}
    expected |= {p.relative_to(ROOT) for name in TOP_LEVEL for p in (ROOT / name).rglob("*.py")}
    assert actual == expected
    for model_name in store.built_in_names():  # reading a model verifies every file's checksum
        store.read_model(package_directory / "builtin" / model_name)


@pytest.mark.skipif(not targets.best_target(), reason="needs an x86 CPU with AVX2")
def test_wheel_on_python_315_parses_read_only_without_onnxruntime(repository, tmp_path):
    pip("wheel", "--no-deps", "-w", tmp_path, repository)
    (wheel,) = tmp_path.glob("*.whl")
    python, package_directory = install_package(wheel, "3.15", tmp_path)
    assert_package_is_complete(package_directory)
    assert_parses_example(python, tmp_path, read_only=True)
    for arguments in ["info", "--backend=onnx"], ["export", "--out=model"]:
        assert "use Python 3.14" in failure(run_guarded(python, tmp_path, *arguments))


def test_git_url_on_python_314_parses_with_onnxruntime(repository, tmp_path):
    python, package_directory = install_package(f"git+{repository.as_uri()}", "3.14", tmp_path)
    assert_package_is_complete(package_directory)
    assert_parses_example(python, tmp_path, "--backend=onnx")
    error_line = failure(run_guarded(python, tmp_path, "export", "--out=model"))
    assert 'pip install ".[train]"' in error_line


@pytest.mark.parametrize("name", TOP_LEVEL)
def test_the_top_level_folders_are_not_packages(name):
    """transformers imports an unrelated package called `kernels`. From the repository's root, a
    `kernels/__init__.py` would shadow it and break `import transformers`."""
    assert not (ROOT / name / "__init__.py").exists()
    assert ROOT / name in map(Path, import_module(f"srlfast.{name}").__path__)


def test_a_clone_needs_no_symbolic_links(repository):
    assert [path for path in repository.rglob("*") if path.is_symlink()] == []
