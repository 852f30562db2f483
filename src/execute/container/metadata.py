"""Gets the metadata of many ebuilds at once. Portage sources only those that have no valid cache entry."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from emerge import call, package_name
from inputs import ebuild_path, eclass_path
from profiles import Profile

SECONDS_BETWEEN_LINES = 10


@cache
def md5(file: Path) -> str | None:
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest() if file.is_file() else None


def fields(entry: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in entry.split("\n"))


def eclasses(entry: dict[str, str]) -> dict[str, str]:
    """Returns each eclass's name and MD5. In Portage's own cache, the eclass's folder stands between the two."""
    words = [word for word in entry.get("_eclasses_", "").split() if not word.startswith("/")]
    return dict(zip(words[::2], words[1::2], strict=False))


class MetadataCache:
    """Portage's cache for one repository. Portage uses it where the repository's md5-cache has no valid entry."""

    def __init__(self, repository: str, profile: Profile) -> None:
        self._repository = repository
        self._location = profile.locations[repository]
        self.folder = Path(tempfile.mkdtemp())
        self.folder.chmod(0o755)
        settings = profile.repositories[repository]
        names = [*settings.get("masters", "").split(), repository, *settings.get("eclass-overrides", "").split()]
        self._eclass_roots = [profile.locations[name] for name in reversed(names) if name in profile.locations]
        # Portage's error message for each ebuild that it cannot source.
        self.errors: dict[str, str] = {}
        self._eclass_md5 = cache(self._find_eclass_md5)

    def _find_eclass_md5(self, name: str) -> str | None:
        return next(filter(None, (md5(root / eclass_path(name)) for root in self._eclass_roots)), None)

    def _file(self, cpv: str) -> Path:
        return self.folder / self._location.relative_to("/") / cpv

    def _is_valid(self, cpv: str, text: str) -> bool:
        entry = fields(text)
        return entry.get("_md5_", "") == md5(self._location / ebuild_path(cpv)) and all(
            self._eclass_md5(name) == digest for name, digest in eclasses(entry).items()
        )

    def offer(self, cpv: str, text: str) -> None:
        """Takes an entry from an earlier run, if it is still valid."""
        if self._is_valid(cpv, text):
            self._file(cpv).parent.mkdir(parents=True, exist_ok=True)
            self._file(cpv).write_text(text)

    def entry(self, cpv: str) -> str | None:
        files = [self._location / "metadata/md5-cache" / cpv, self._file(cpv)]
        texts = (file.read_text(errors="replace") for file in files if file.is_file())
        return next((text for text in texts if self._is_valid(cpv, text)), None)

    def fill(self, cpvs: list[str]) -> None:
        """Creates the missing entries, if the image has egencache. An ebuild that cannot be sourced gets no entry."""
        missing = [cpv for cpv in cpvs if self.entry(cpv) is None]
        if missing:
            self._tell(missing)
        if not missing or not shutil.which("egencache"):
            return
        command = self._egencache(missing, len(os.sched_getaffinity(0)))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as egencache:
            while egencache.returncode is None:
                try:
                    egencache.wait(SECONDS_BETWEEN_LINES)
                except subprocess.TimeoutExpired:
                    self._tell(missing)
        if failed := [cpv for cpv in missing if not self._file(cpv).exists()]:
            # With one job, the messages of two ebuilds cannot mix.
            printed = call(*self._egencache(failed, 1)).stderr
            errors = re.findall(r"(?s)(ERROR: (\S+?)::\S+ failed .*?)Call stack", printed)
            self.errors = {cpv: text for text, cpv in errors}

    def _egencache(self, cpvs: list[str], jobs: int) -> list[str]:
        options = ["--ignore-default-opts", "--update", "--external-cache-only", f"--jobs={jobs}"]
        places = [f"--repo={self._repository}", f"--cache-dir={self.folder}"]
        return ["egencache", *options, *places, *sorted(set(map(package_name, cpvs)))]

    def _tell(self, wanted: list[str]) -> None:
        """Prints the progress. describe.rs recognises these lines by their first words, and shows them to the user."""
        done = sum(self._file(cpv).exists() for cpv in wanted)
        print(f"reading the ebuilds of ::{self._repository}: {done} of {len(wanted)}", flush=True)
