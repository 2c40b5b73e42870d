"""Each paper's wheel finds `icml26-shared` without an index, and its README runs as typed."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from repository import PAPERS, ROOT, folder, package, pyproject

BIN = Path(sys.executable).parent
VERSION = pyproject(ROOT)["project"]["version"]
# These install, or take minutes; the smoke test and the wheel tests stand in for them.
NOT_RUN = re.compile(r"^(pip|make|git|accelerate|torchrun) |^\S+ reproduce(?!.*--dry-run)")


def build(project, target, out, **environment):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", out]
    environment = {**os.environ, "ICML26_PIN_SIBLINGS": "", **environment}
    subprocess.run(command, cwd=project, env=environment, check=True)
    return next(out.glob("*.whl" if target == "wheel" else "*.tar.gz"))


def requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        metadata = next(archive.read(n) for n in archive.namelist() if n.endswith("/METADATA"))
    return "\n".join(re.findall(r"^Requires-Dist: (.*)", metadata.decode(), re.M))


@pytest.mark.parametrize("project", [ROOT, *map(folder, PAPERS)], ids=lambda path: path.name)
def test_a_wheel_points_at_shared_or_pins_it(project, tmp_path):
    direct = requirements(build(project, "wheel", tmp_path / "direct"))
    assert re.search(rf"^icml26-shared\S* @ {re.escape((ROOT / 'shared').as_uri())}$", direct, re.M)

    with tarfile.open(build(project, "sdist", tmp_path, ICML26_PIN_SIBLINGS="1")) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    pinned = requirements(
        build(next((tmp_path / "source").iterdir()), "wheel", tmp_path / "pinned")
    )
    assert re.search(rf"^icml26-shared\S*=={VERSION}$", pinned, re.M)
    assert "file:" not in pinned


@pytest.mark.parametrize(
    "source", [ROOT / "shared/src/icml26", *map(package, PAPERS)], ids=lambda path: path.name
)
def test_a_wheel_holds_every_source_file(source, tmp_path):
    files = (
        path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    with zipfile.ZipFile(build(source.parents[1], "wheel", tmp_path)) as wheel:
        assert {path.relative_to(source.parent).as_posix() for path in files} <= set(
            wheel.namelist()
        )


@pytest.mark.parametrize("paper", PAPERS)
def test_the_readme_runs_as_typed_outside_the_checkout(paper, tmp_path):
    readme = (folder(paper) / "README.md").read_text()
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    commands = []
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", readme, re.S | re.M):
        if language == "python":
            commands.append([sys.executable, "-c", block])
        else:
            lines = filter(None, block.replace("\\\n", "").splitlines())
            commands += [["sh", "-ec", line] for line in lines if not NOT_RUN.search(line)]
    assert any(command[-1].startswith(f"{paper} ") for command in commands)
    for command in commands:
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
