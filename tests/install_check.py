"""`make install-check`: installs as users do, each time afresh and outside the checkout."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
UV = ROOT / ".tools" / "bin" / "uv"
ALL_PAPERS = sorted(path.parent.name for path in ROOT.glob("papers/*/pyproject.toml"))
SOURCES = [f"--find-links={each}" for each in os.environ.get("PIP_FIND_LINKS", "").split()]
AT_ONCE = min(4, os.cpu_count() or 1)


def wheel(name):
    (found,) = ROOT.glob(f"dist/icml26_{name}-*.whl")
    return found


def smoke(paper):
    return [paper, "reproduce", "--profile", "smoke", "--strict", "--jobs", "1"]


def cases(papers):
    """Each is a name, what to install, and the commands that must then succeed."""
    for paper in papers:
        yield f"{paper} from its path", [ROOT / "papers" / paper], [smoke(paper)]
        yield f"{paper} from the wheels", [wheel("shared"), wheel(paper)], [smoke(paper)]
    first = papers[0]
    listing = [["icml26", "list"], ["icml26", "reproduce", first, "--dry-run"]]
    yield f"icml26[{first}] from git", [f"icml26[{first}] @ git+{ROOT.as_uri()}"], listing
    if papers == ALL_PAPERS:
        plans = [[paper, "reproduce", "--dry-run"] for paper in papers]
        yield "all together", [f"{ROOT}[{','.join(papers)}]"], plans


def check(case):
    name, requirements, commands = case
    start = time.monotonic()
    with TemporaryDirectory() as scratch:
        programs = Path(scratch, "env", "bin")
        bare = {"ICML26_DATA_MIRROR": "", "ICML26_OFFLINE": "1", "ICML26_CACHE": f"{scratch}/cache"}
        environment = {**os.environ, **bare, "OMP_NUM_THREADS": "1", "PYTHONPATH": ""}
        python = ["--python", programs / "python"]
        constraints = ["--constraints", ROOT / "constraints.txt", "--no-sources"]
        for command in (
            [UV, "venv", "--no-project", "--python", sys.executable, programs.parent],
            [UV, "pip", "install", *python, *constraints, *SOURCES, *requirements],
            [UV, "pip", "check", *python],
            *([programs / program, *rest] for program, *rest in commands),
        ):
            done = subprocess.run(
                command, cwd=scratch, env=environment, capture_output=True, text=True
            )
            if done.returncode:
                print(f"FAILED  {name}\n{done.stderr[-2000:]}", flush=True)
                return False
    print(f"ok      {name}, {time.monotonic() - start:.0f} s", flush=True)
    return True


if __name__ == "__main__":
    with ThreadPoolExecutor(AT_ONCE) as pool:
        passed = list(pool.map(check, cases(sys.argv[1:] or ALL_PAPERS)))
    print(f"{sum(passed)} of {len(passed)} installs work")
    sys.exit(not all(passed))
