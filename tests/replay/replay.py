"""Replays an overlay's bumps with `bump`, or times `outdated` on its last commit. tests/replay/run starts it."""

import hashlib
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import feeds
import history
from ebuilds import ROOT, Sources, check_out, sources

EVERY = 4
PROGRAM, WORK = Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve()
PROJECT = WORK / f"project-{os.getpid()}"
SERVER = feeds.Server()


def adopt() -> None:
    commit = "git add -A && git -c user.name=replay -c user.email=replay@example.org commit -qm replay"
    script = f'git init -q && {commit} && "$0" init . --adopt && {commit}'
    subprocess.run(["sh", "-c", script, PROGRAM], cwd=PROJECT, check=True, capture_output=True)


def nvoverlay(*arguments: str) -> subprocess.CompletedProcess[str]:
    here = f"http://127.0.0.1:{SERVER.server_port}"
    return subprocess.run(
        [str(PROGRAM), f"-C{PROJECT}", *arguments, "--json", f"--mirror=https:={here}", f"--mirror=http:={here}"]
        + ["--engine=bubblewrap", f"--image={ROOT}", f"--tree={os.environ['NVOVERLAY_GENTOO_TREE']}"]
        + [f"--cache={WORK}/cache", f"--distdir={PROJECT}.distfiles"],
        env=os.environ | {"PIP_INDEX_URL": f"https://{feeds.INDEX}"},
        capture_output=True,
        text=True,
        check=False,
    )


def clean() -> None:
    shutil.rmtree(PROJECT, ignore_errors=True)
    shutil.rmtree(f"{PROJECT}.distfiles", ignore_errors=True)


def manifest(text: str) -> dict[str, str]:
    return {line.split()[1]: line for line in text.splitlines()}


def replay(bump: history.Bump, old: Sources, new: Sources) -> dict[str, object]:
    check_out(f"{bump.commit}^", [bump.package, "eclass", "profiles", "metadata"], PROJECT)
    folder = PROJECT / bump.package
    served = feeds.distfiles(bump.before, new) | feeds.distfiles(bump.before, old)
    SERVER.pages = {url.split("://")[1]: served[name] for url, name in (old.distfiles | new.distfiles).items()}
    SERVER.pages |= {f"{feeds.INDEX}/{url.rsplit('/', 1)[1]}": data for url, data in SERVER.pages.items()}
    SERVER.tags, SERVER.missed = {}, []
    is_guessed = SERVER.offer(bump.before.get("metadata.xml", ""), [old, new])
    lines = {
        name: f"DIST {name} {len(it)} BLAKE2B {hashlib.blake2b(it).hexdigest()} SHA512 {hashlib.sha512(it).hexdigest()}"
        for name, it in served.items()
    }
    # The Manifest must match the substitute distfiles of the old release.
    kept = {name: lines.get(name, line) for name, line in manifest(bump.before.get("Manifest", "")).items()}
    if kept:
        (folder / "Manifest").write_text("".join(f"{line}\n" for line in kept.values()))
    adopt()
    done = nvoverlay("bump", bump.package)
    now = {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}
    made = {
        version: history.comparable(text)
        for version, text in history.ebuilds(bump.package, now).items()
        if version not in history.ebuilds(bump.package, bump.before)
    }
    ours, theirs = manifest(now.get("Manifest", "")), manifest(bump.after.get("Manifest", ""))
    if not made:
        outcome = "no copy"
    elif made != {new.version: history.comparable(bump.texts[1])}:
        outcome = "another ebuild"
    elif ours != kept | {name: lines[name] for name in new.distfiles.values()}:
        outcome = "another Manifest"
    else:
        outcome = "the maintainer's ebuild"
    clean()
    return {
        "bump": f"{bump.package}-{bump.new}",
        "kind": history.kind(bump),
        "has_remote_id": "<remote-id" in bump.before.get("metadata.xml", ""),
        "tags_are_guessed": is_guessed,
        "outcome": outcome,
        "true_manifest_lines": sum(line == theirs.get(name) for name, line in ours.items() if name not in kept),
        "not_found": SERVER.missed,
        "status": done.returncode,
        "stdout": done.stdout,
        "stderr": done.stderr,
    }


def replay_all(names: list[str]) -> None:
    sample = list(history.bumps())[::EVERY]
    ebuilds = [(it.package, version, text) for it in sample for version, text in zip((it.old, it.new), it.texts)]
    found = sources(ebuilds, WORK)
    counts: Counter[str] = Counter()
    for bump, old, new in zip(sample, found[::2], found[1::2]):
        if not names or any(name in f"{bump.package}-{bump.new}" for name in names):
            row = replay(bump, old, new)
            print(json.dumps(row), flush=True)
            counts[f"{row['kind']}{'' if row['has_remote_id'] else ', no remote-id'}: {row['outcome']}"] += 1
    print(*(f"{count:4} {name}" for name, count in sorted(counts.items())), sep="\n", file=sys.stderr)


def benchmark() -> None:
    """Times `outdated`. Each package with several releases first loses its newest, so that there is much to find."""
    check_out("HEAD", [], PROJECT)
    packages = {str(path.parent.relative_to(PROJECT)) for path in PROJECT.glob("*/*/*.ebuild")}
    files = {package: history.folder("HEAD", package) for package in sorted(packages)}
    ebuilds = [(package, *it) for package in files for it in history.ebuilds(package, files[package]).items()]
    found = sources(ebuilds, WORK)
    for package, texts in files.items():
        releases = [release for release, ebuild in zip(found, ebuilds) if ebuild[0] == package]
        SERVER.offer(texts.get("metadata.xml", ""), releases)
        if len({release.version for release in releases}) > 1:
            newest = max((release.version for release in releases), key=history.order)
            for version in history.ebuilds(package, texts):
                if history.release(version) == newest:
                    (PROJECT / package / f"{package.split('/')[1]}-{version}.ebuild").unlink()
    adopt()
    for run in ("first", "cached", "cached", "cached"):
        start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        done = nvoverlay("outdated")
        wall, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{run}: {wall:.1f} s, {cpu:.1f} s of CPU, exit status {done.returncode}", file=sys.stderr)
    print(done.stdout)
    print(done.stderr, end="", file=sys.stderr)
    clean()


if __name__ == "__main__":
    benchmark() if sys.argv[1] == "outdated" else replay_all(sys.argv[4:])
