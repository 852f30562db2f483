"""Serves a package's tags, its page of the Python index and its distfiles on loopback."""

import hashlib
import io
import json
import os
import re
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from ebuilds import Sources

FORGES = {"github": "github.com", "gitlab": "gitlab.com", "codeberg": "codeberg.org", "kde-invent": "invent.kde.org"}
TAG = re.compile(
    r"://(.+?)(?:/-)?/(?:releases/download/(.+)/[^/]+|archive/(?:refs/tags/(.+)|([^/]+)(?:/.+)?)\.(?:tar\.\w+|zip))$"
)
INDEX = "index.invalid"
TRUE_FILES = list(Path(folder).iterdir()) if (folder := os.environ.get("NVOVERLAY_DISTFILES")) else []


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages: dict[str, bytes] = {}
        self.tags: dict[str, set[str]] = {}
        self.missed: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def offer(self, metadata: str, releases: list[Sources]) -> bool:
        """Adds the releases to each feed that the package names. Returns whether any tag had to be guessed."""
        remotes = re.findall(r'<remote-id type="([\w-]+)">\s*([^<\s]+)', metadata)
        home = next((f"{FORGES[kind]}/{name}".lower() for kind, name in remotes if kind in FORGES), None)
        projects = [normal(name) for kind, name in remotes if kind == "pypi"]
        is_guessed = False
        for release in releases:
            found = (TAG.search(unquote(url)) for url in release.distfiles if re.search("git|codeberg", url))
            tags = [(it[1].lower(), it[2] or it[3] or it[4]) for it in found if it]
            if release.commit:
                tags.append((release.repository.split("://")[-1].removesuffix(".git").lower(), release.commit))
            tags = [(repository, tag) for repository, tag in tags if not re.fullmatch("[0-9a-f]{40}|HEAD", tag)]
            if home and home not in dict(tags) and not projects:
                # No ebuild names a tag of this repository, so the tag is guessed in its most common form.
                is_guessed = True
                own = (tag for _, tag in tags if release.version in tag)
                tags.append((home, next(own, f"v{spelt(release.version)}")))
            for repository, tag in tags:
                self.tags.setdefault(repository, set()).add(tag)
        for project in projects:
            links = [link for release in releases for link in self.links(project, release)]
            page = {"meta": {"api-version": "1.1"}, "name": project, "files": links}
            self.pages[f"{INDEX}/{project}/"] = json.dumps(page).encode()
        return is_guessed

    def links(self, project: str, release: Sources) -> list[dict[str, object]]:
        true = {path.name: path.read_bytes() for path in true_files(project, release.version)}
        self.pages |= {f"{INDEX}/{name}": data for name, data in true.items()}
        listed = [name for name in guessed_files(project, release) if not true or name.endswith(".tar.gz")]
        names = listed + [name.removesuffix(".metadata") for name in true]
        for name in listed:
            self.pages.setdefault(f"{INDEX}/{name}", archive(name, {f"{name}.d/README": b""}))
        return [
            {"filename": name, "url": f"https://{INDEX}/{name}", "core-metadata": f"{name}.metadata" in true}
            | {"hashes": {"sha256": hashlib.sha256(true[name]).hexdigest()} if name in true else {}}
            for name in sorted(set(names))
        ]

    def answer(self, url: str) -> bytes | None:
        if refs := re.fullmatch(r"(.+?)(?:\.git)?/info/refs", url.lower()):
            tags = self.tags.get(refs[1])
            return "".join(f"{'1' * 40}\trefs/tags/{tag}\n" for tag in tags).encode() if tags else None
        if api := re.fullmatch(r"api\.(github\.com)/repos(/.+)/releases", url.lower()):
            return json.dumps([{"tag_name": tag} for tag in self.tags.get(api[1] + api[2], ())]).encode()
        return self.pages.get(url)


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        url = unquote(self.path).lstrip("/").split("?")[0]
        body = self.server.answer(url)
        if body is None:
            self.server.missed.append(url)
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def normal(project: str) -> str:
    return re.sub(r"[-_.]+", "-", project).lower()


def spelt(version: str) -> str:
    for gentoo, python in {"_alpha": "a", "_beta": "b", "_pre": ".dev", "_rc": "rc", "_p": ".post"}.items():
        version = version.replace(gentoo, python)
    return version


def is_of(project: str, version: str, name: str) -> bool:
    match = re.fullmatch(r"(.+?)-(\d[^-]*?)(\.tar\.gz|-.+\.whl(\.metadata)?)", name)
    return bool(match and (normal(match[1]), match[2]) == (normal(project), spelt(version)))


def true_files(project: str, version: str) -> list[Path]:
    return [path for path in TRUE_FILES if is_of(project, version, path.name)]


def guessed_files(project: str, release: Sources) -> list[str]:
    """Returns a release's file names: from the real index page, else from the ebuild, else the name of an sdist."""
    page = next((json.loads(path.read_text()) for path in TRUE_FILES if path.name == f"{project}.json"), None)
    names = [it["filename"] for it in page["files"]] if page else [url.rsplit("/", 1)[1] for url in release.distfiles]
    names = [name for name in names if is_of(project, release.version, name)]
    return names if names or page else [f"{project.replace('-', '_')}-{spelt(release.version)}.tar.gz"]


def distfiles(files: dict[str, str], release: Sources) -> dict[str, bytes]:
    """Returns the real bytes of each distfile, or else a substitute. Only the first substitute has the sources."""
    found = {}
    tree: dict[str, bytes] | None = None
    for name in dict.fromkeys(release.distfiles.values()):
        if true := next((path for path in TRUE_FILES if path.name == name), None):
            found[name] = true.read_bytes()
        elif tree is None and re.search(r"\.(tar\.\w+|tgz|zip)$", name):
            tree = unpatched(files) | python_files(files.get("metadata.xml", ""), release) or {"README": b""}
            found[name] = archive(name, {f"{release.folder or '.'}/{path}": data for path, data in tree.items()})
        else:
            found[name] = archive(name, {f"{name}.d/README": b""})
    return found


def python_files(metadata: str, release: Sources) -> dict[str, bytes]:
    """Returns the files of the release's sdist that its repository would have too."""
    projects = re.findall(r'type="pypi">([^<]+)', metadata)
    if release.python_pins and not projects:
        # No index has this program, so the maintainer's exact pins replace upstream's pins.
        return {"requirements.txt": "".join(f"{name}=={pin}\n" for name, pin in release.python_pins).encode()}
    for project in projects:
        for path in true_files(project, release.version):
            if path.name.endswith(".tar.gz"):
                with tarfile.open(path) as sdist:
                    return {
                        member.name.split("/", 1)[1]: file.read()
                        for member in sdist
                        if member.isfile() and not re.search(r"PKG-INFO|\.egg-info/", member.name)
                        if (file := sdist.extractfile(member))
                    }
    return {}


def unpatched(files: dict[str, str]) -> dict[str, bytes]:
    """Returns files to which all the package's patches apply, so that a false failure cannot hide a wrong bump."""
    tree: dict[str, list[str]] = {}
    for patch in (text for name, text in files.items() if name.endswith((".patch", ".diff"))):
        for path, hunks in re.findall(r"(?m)^--- .*\n\+\+\+ [^/\s]+/(\S+).*\n((?:(?!--- )[-+ @\\].*\n|\n)+)", patch):
            for start, count, hunk in re.findall(r"(?m)^@@ -([1-9]\d*)(?:,(\d+))? .*\n((?:[^@\n].*\n|\n)+)", hunks):
                lines = tree.setdefault(path, [])
                lines += ["\n"] * (int(start) - 1 - len(lines))
                lines += [f"{line[1:]}\n" for line in hunk.split("\n") if line[:1] in " -"][: int(count or 1)]
    return {path: "".join(lines).encode() for path, lines in tree.items()}


def archive(name: str, tree: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    if name.endswith((".zip", ".whl")):
        with zipfile.ZipFile(packed, "w") as zipped:
            for path, data in tree.items():
                zipped.writestr(path, data)
        return packed.getvalue()
    kind = name.rsplit(".", 1)[-1]
    with (
        tarfile.open(fileobj=packed, mode="w:xz", preset=0)
        if kind == "xz"
        else tarfile.open(fileobj=packed, mode="w:bz2" if kind == "bz2" else "w:gz", compresslevel=1)
    ) as tar:
        for path, data in tree.items():
            member = tarfile.TarInfo(path)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()
