"""Build hook that lets a package depend on its unpublished siblings in this repository.

pip ignores `[tool.uv.sources]` and would ask an index for `icml26-shared`, where a stranger could
own the name. So a sibling's requirement becomes a direct reference to its folder. It becomes a
version pin where that folder is absent, or when ICML26_PIN_SIBLINGS is set (editable installs and
release wheels). Every paper carries an identical copy of this file.
"""

import os
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class SiblingHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        def resolve(requirement: str) -> str:
            sibling = self.config["siblings"].get(requirement.partition("[")[0])
            if sibling is None:
                return requirement
            folder = Path(self.root, sibling).resolve()
            if (folder / "pyproject.toml").is_file() and not os.environ.get("ICML26_PIN_SIBLINGS"):
                return f"{requirement} @ {folder.as_uri()}"
            return f"{requirement}=={metadata['version']}"

        metadata["dependencies"] = [resolve(item) for item in self.config["dependencies"]]
        metadata["optional-dependencies"] = {
            extra: [resolve(item) for item in items]
            for extra, items in self.config["optional-dependencies"].items()
        }
