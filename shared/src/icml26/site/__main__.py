import sys
from pathlib import Path

from icml26.site import build

build(Path(), Path(sys.argv[1]))
