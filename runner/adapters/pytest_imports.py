"""Makes the tests import the package that was built, and not its sources.

pytest puts the source folder first on the search path, so Python would find a module there even if the wheel lacks it.
This file runs before pytest_plugin.py, in the Python that the package was built for.
"""

import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

# Tests may be inside the package, and most wheels leave them out.
TEST_MODULE = re.compile(r"_?tests?|conftest|test_.*|.*_test")


class BuiltFirst:
    def __init__(self, built: list[str]) -> None:
        self._built = built

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        *parents, _ = parts = name.split(".")
        if not any(map(TEST_MODULE.fullmatch, parts)):
            return _find(name, self._built, parents)
        if parents and _find(parents[0], self._built, []):
            return _find(name, [folder for folder in sys.path if folder not in self._built], parents)
        return None


def _find(name: str, folders: list[str], parents: list[str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, [os.path.join(folder, *parents) for folder in folders])
    # A namespace package has no file, and Python gathers its parts from the whole search path.
    return spec if spec and spec.has_location else None


def _prefer_the_build() -> None:
    """Prefers the built files. The eclasses put their folders on the search path, and those are inside WORKDIR."""
    if not (work := os.environ.get("GPU_TEST_WORK")):
        return
    inside = os.path.join(os.path.realpath(work), "")
    built = [folder for folder in sys.path if folder and os.path.realpath(folder).startswith(inside)]
    if built:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), BuiltFirst(built))
        # Otherwise pytest refuses a test module that it collects in the sources and imports from the build.
        os.environ["PY_IGNORE_IMPORTMISMATCH"] = "1"


_prefer_the_build()
