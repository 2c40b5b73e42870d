"""Parses executables in a child process, since malformed ones can crash or hang a parser."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from icml26.errors import UserError

# -P keeps the working folder, which may be full of samples, off the import path.
COMMAND = (sys.executable, "-P", "-m", "maltree.features.executables")


class ParserProcess:
    def __init__(self) -> None:
        self._child: subprocess.Popen[str] | None = None

    def describe(self, path: Path) -> dict[str, Any]:
        """As `executables.describe`, with a crash turned into `ValueError` too."""
        child = self._child or self._start()
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(str(path.absolute())), file=child.stdin, flush=True)
        line = child.stdout.readline()
        if not line.endswith("\n"):
            self.close()
            raise ValueError("the parser crashed or hung on it")
        answer = json.loads(line)
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer

    def _start(self) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )
        if not (self._child.stdout and self._child.stdout.readline()):
            raise UserError(f"the parser does not start; see why with: {' '.join(COMMAND)}")
        return self._child

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None
