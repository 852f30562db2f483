"""Writes the files of a choice below /etc, and removes them again."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from fit import Machine
from request import Refusal, Request
from system import USERS_LINES, config_folder, setting, users_lines


@dataclass
class Record:
    """The facts about the present choice that a later run of this program needs."""

    request: Request
    machine: Machine
    # The pinned version of each package. The version is None for a package that cannot be used.
    versions: dict[str, str | None]
    repositories: list[str]
    # The folders that `choose` had to create. `--undo` removes them if they are empty.
    folders: list[str]


@dataclass
class Places:
    # The name of the overlay, after which each file is named.
    name: str
    # The folders of /etc/portage that get a file, such as package.mask.
    folders: list[str]

    def config(self, folder: str) -> Path:
        return config_folder() / folder / self.name

    @property
    def environment(self) -> Path:
        """Returns the path of the file that sets the variables for the GPUs.
        The user's own values win: every other setting of Portage overrides env.d, and this name sorts before the
        user's own files in env.d.
        """
        return Path(setting("EROOT"), "etc/env.d", f"00{self.name}")

    @property
    def hook(self) -> Path:
        return self.config("postsync.d")

    @property
    def record(self) -> Path:
        return config_folder() / f"{self.name}.json"

    def existing(self) -> list[Path]:
        paths = [*map(self.config, self.folders), self.environment, self.hook, self.record]
        return [path for path in paths if path.is_file()]

    def read_record(self) -> Record | None:
        try:
            saved = json.loads(self.record.read_bytes())
            return Record(**saved | {"request": Request(**saved["request"]), "machine": Machine(**saved["machine"])})
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Refusal(f"Cannot read {self.record}: {error}\nRemove that file, and run `choose` again.") from None

    def write(self, texts: dict[Path, str], record: Record) -> None:
        """Writes every file under a temporary name first, so that a full disk does not damage the earlier choice."""
        missing = {str(path.parent) for path in texts if not path.parent.exists()}
        record.folders = sorted({*record.folders, *missing})
        texts = texts | {self.record: json.dumps(asdict(record), indent=2) + "\n"}
        # Portage ignores files whose names begin with a dot.
        drafts = {path: path.with_name(f".{path.name}.new") for path in texts}
        # Portage's build user, and anyone who runs `emerge --pretend`, must be able to read these files.
        os.umask(0o022)
        try:
            for path, text in texts.items():
                path.parent.mkdir(exist_ok=True)
                drafts[path].write_text(text)
            drafts[self.hook].chmod(0o755)
            for path, draft in drafts.items():
                draft.replace(path)
        except OSError as error:
            with suppress(OSError):
                remove(list(drafts.values()), list(missing))
            raise Refusal(f"Cannot write {path}: {error.strerror}.{root_hint(error)}") from None
        update_environment()

    def undo(self, record: Record | None) -> None:
        try:
            kept = {path: users_lines(path).removeprefix(USERS_LINES) for path in map(self.config, self.folders)}
            kept = {path: text for path, text in kept.items() if text.strip()}
            for path, text in kept.items():
                path.write_text(text)
            remove([path for path in self.existing() if path not in kept], record.folders if record else [])
        except OSError as error:
            raise Refusal(f"Cannot remove {error.filename}: {error.strerror}.{root_hint(error)}") from None
        update_environment()


def require_folders(paths: list[Path]) -> None:
    if problems := [not_a_folder(path.parent) for path in paths if path.parent.is_file()]:
        raise Refusal("\n".join(problems))


def not_a_folder(folder: Path) -> str:
    remedy = f"mv {folder} {folder}.own && mkdir {folder} && mv {folder}.own {folder}/own"
    if folder.is_symlink():
        remedy = f"rm {folder} && mkdir {folder} && ln -s {shlex.quote(str(folder.resolve()))} {folder}/own"
    return (
        f"{folder} is a file, but `choose` needs a folder there. "
        f"This command moves the file into such a folder, where Portage still reads it:\n  {remedy}"
    )


def remove(files: list[Path], folders: list[str]) -> None:
    for path in files:
        path.unlink(missing_ok=True)
    for folder in map(Path, folders):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def root_hint(error: OSError) -> str:
    return " Run this command as root." if isinstance(error, PermissionError) else ""


def update_environment() -> None:
    """Runs env-update, because Portage reads env.d only through /etc/profile.env, which env-update writes."""
    done = subprocess.run(["env-update", "--no-ldconfig"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refusal(f"The files were changed, but env-update failed. Run env-update yourself.\n{done.stderr}")
