"""Compiles an ebuild's tests against a folder of real files, and shows which libraries the tests do not check.

The tests must first pass. Then each shared library in turn is replaced by a stub, which has the same symbols and only
returns success. This script needs a GPU, gcc, readelf, and nvcc on the PATH or in the folder. The script never changes
the folder.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SCRIPT = re.compile(r"gpu-test_(compile|command) \"(.*?)\"[^\n]*<<-'(\w+)'\n(.*?)\n\t*\3\n", re.DOTALL)
SYMBOL = re.compile(r"^ *\d+: \w+ +(\w+) (FUNC|OBJECT) .* \d+ ([^@\s]+)(@*)(\S*)$", re.MULTILINE)
# A test that waits for a stub to do something has failed.
TIMEOUT = "60"
LOADER_FAILED = 127
# The loader refuses some programs unless a library has a table of symbol versions. A reference to libc adds that table.
STUB = """#include <stdlib.h>
static __attribute__((used)) void *const uses_libc = abort;
static __attribute__((used)) long succeed(void) { return 0; }
"""


@dataclass(frozen=True)
class Test:
    name: str
    compile: str
    run: str
    folder: Path


def readelf(option: str, library: Path) -> str:
    return subprocess.check_output(["readelf", "--wide", option, library], text=True)


def write_stub(library: Path, stub: Path) -> None:
    """Builds a stub with the library's soname, symbols and versions. Its functions return 0, and its data is zeros."""
    sonames = re.findall(r"soname: \[(.*)\]", readelf("--dynamic", library))
    lines, versions, options = [], set(), {f"-Wl,-soname,{name}" for name in sonames}
    for number, (size, kind, name, at, version) in enumerate(SYMBOL.findall(readelf("--dyn-syms", library))):
        # A soname may have characters that a version script does not allow.
        if version in sonames:
            options.add("-Wl,--default-symver")
            version = ""
        own = f"stub_{number}" if version else name
        if kind == "FUNC":
            lines.append(f".globl {own}; .set {own}, succeed")
        else:
            lines.append(f".bss; .globl {own}; .type {own}, %object; .size {own}, {size}; {own}: .zero {size}")
        if version:
            lines.append(f".symver {own}, {name}{at}{version}, remove")
            versions.add(version)
    source = STUB + "".join(f'__asm__("{line}; .text");\n' for line in lines)

    with tempfile.NamedTemporaryFile("w") as script:
        print(*(f"{version} {{}};" for version in versions), file=script, flush=True)
        if versions:
            options.add(f"-Wl,--version-script={script.name}")
        command = ["gcc", "-shared", "-fPIC", "-nostartfiles", "-xc", "-", "-o", str(stub), *options]
        subprocess.run(command, input=source, text=True, check=True)


class Trial:
    def __init__(self, ebuild: Path, tree: Path, scratch: Path) -> None:
        self.ebuild, self.tree, self.scratch = ebuild, tree, scratch
        self.libraries = tree / "lib64" if (tree / "lib64").exists() else tree / "lib"
        scripts = {(kind, name): script for kind, name, _, script in SCRIPT.findall(ebuild.read_text())}
        self.tests = [
            Test(name, script, scripts["command", name], Path(tempfile.mkdtemp(dir=scratch)))
            for (kind, name), script in scripts.items()
            if kind == "compile"
        ]

    def bash(self, script: str, folder: Path, libraries: Path) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"FILESDIR": str(self.ebuild.parent / "files")}
        paths = {"PATH": self.tree / "bin", "CPATH": self.tree / "include"}
        for name, path in (paths | {"LIBRARY_PATH": libraries, "LD_LIBRARY_PATH": libraries}).items():
            environment[name] = f"{path}:{os.environ.get(name, '')}".rstrip(":")
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, errors="replace", check=False)

    def compiles(self, test: Test) -> bool:
        return report(f"compile: {test.name}", self.bash(test.compile, test.folder, self.libraries))

    def passes(self, test: Test) -> bool:
        """Runs a test, and keeps the loader's log, which later shows which libraries the test uses."""
        script = f"export LD_DEBUG=files LD_DEBUG_OUTPUT=loaded\n{test.run}"
        return report(f"run: {test.name}", self.bash(script, test.folder, self.libraries))

    def shared_libraries(self) -> list[Path]:
        return sorted({file.resolve() for file in self.libraries.glob("lib*.so*") if file.is_file()})

    def catching(self, library: Path) -> list[str]:
        """Returns the names of the tests that fail when this library is a stub."""
        users = [test for test in self.tests if library in loaded_by(test)]
        if not users:
            return []
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        write_stub(library, folder / "stub")
        for file in self.libraries.iterdir():
            (folder / file.name).symlink_to("stub" if file.resolve() == library else file)
        failed = []
        for test in users:
            (folder / "run").write_text(test.run)
            ran = self.bash(f"timeout {TIMEOUT} bash -eo pipefail {folder}/run", test.folder, folder)
            if ran.returncode == LOADER_FAILED:
                failed.append(f"THE STUB DOES NOT LOAD: {ran.stderr.strip()}")
            elif ran.returncode:
                failed.append(test.name)
        return failed


def loaded_by(test: Test) -> set[Path]:
    logs = "".join(log.read_text() for log in test.folder.glob("loaded.*"))
    return {Path(file).resolve() for file in re.findall(r"calling init: (.*)", logs)}


def report(what: str, ran: subprocess.CompletedProcess[str]) -> bool:
    print(f"FAILED to {what}\n{ran.stdout}{ran.stderr}" if ran.returncode else f"ok, {what}", flush=True)
    return ran.returncode == 0


def check(trial: Trial, compile_only: bool) -> bool:
    if not trial.tests:
        sys.exit(f"{trial.ebuild} compiles no test.")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if not all(list(pool.map(trial.compiles, trial.tests))):
            return False
        if compile_only:
            return True
        if not all(list(pool.map(trial.passes, trial.tests))):
            return False
        libraries = trial.shared_libraries()
        for library, failed in zip(libraries, pool.map(trial.catching, libraries)):
            print(f"{library.name}: {'; '.join(failed) or 'NO TEST FAILS'}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ebuild", type=Path, help="an ebuild of the overlay; USE flags and skip rules are ignored")
    parser.add_argument("tree", type=Path, help="a folder with include, and lib or lib64, such as /opt/cuda-13.0")
    parser.add_argument("--compile-only", action="store_true", help="only compile and link, which needs no GPU")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(options.ebuild.resolve(), options.tree.resolve(), Path(scratch))
        return 0 if check(trial, options.compile_only) else 1


if __name__ == "__main__":
    sys.exit(main())
