"""The throwaway system that the survey runs in: its Portage, its distfiles, and its shell."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from shipped import OVERLAY, PREBUILT, Distfile, Release

HERE = Path(__file__).parent
PORTAGE = Path("/etc/portage")
DISTDIR = Path("/var/cache/distfiles")
STANDINS = Path("/survey/standins")
TRUE_DISTFILES = Path("/distfiles")
# These builds would take hours with every kernel or with optimisation. MegEngine's two builds also use two compilers.
PACKAGE_ENV = {
    "dev-libs/nccl": 'export ONLY_FUNCS="AllReduce Sum f32 RING *"',
    "sci-ml/cudnn-frontend": "export CXXFLAGS=-O0",
    "sci-ml/megengine": """export CXXFLAGS=-O0
        [[ ${USE} != *training* ]] || export CC=/srv/gcc-bin/15/gcc CXX=/srv/gcc-bin/15/g++""",
}
LOGIN = "export PATH=/usr/sbin:/usr/bin; [ ! -e /etc/profile.env ] || . /etc/profile.env; cd $(mktemp -d)"
# The desktop libraries that Nsight's graphical interfaces need, a linker for arm64, and the headers of dependencies.
DEBIAN_PACKAGES = """libdbus-1-3 libdrm2 libegl1 libfontconfig1 libgbm1 libgl1 libglib2.0-0t64 libnss3 libopengl0
    libxcb-cursor0 libxcb-dri2-0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0
    libxcb-xinerama0 libxcb-xinput0 libxcomposite1 libxdamage1 libxi6 libxkbcommon-x11-0 libxkbfile1 libxrandr2
    libxrender1 libxtst6 xauth xvfb libopenblas-pthread-dev g++-aarch64-linux-gnu
    libboost-program-options-dev libibverbs-dev pybind11-dev python3-dev"""
# These Python packages replace the packages of ::gentoo that tests/rig/packages.txt lists.
PYTHON_PACKAGES = "cython<3.3 filelock fsspec jinja2 networkx numpy<2.7 sympy typing-extensions"


class Fault(Exception):
    """A failure that a user would also have met."""


class NotGiven(Exception):
    """One of upstream's own files is missing. The survey does not fetch such files."""


@dataclass
class Sources:
    origins: set[str]
    # The components that nobody republishes at this version.
    missing: list[str]


def sh(what: str, script: str) -> str:
    """Runs bash in a fresh login, and returns its output. If bash fails, raises a `Fault` with the text `what`."""
    command = ["env", "-i", "HOME=/root", "LANG=C.UTF-8", "bash", "-eo", "pipefail", "-c", f"{LOGIN}\n{script}"]
    ran = subprocess.run(command, check=False, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    print(f"$ {script}\n{ran.stdout}{ran.stderr}", flush=True)
    if ran.returncode:
        raise Fault(what)
    return ran.stdout


def prepare() -> None:
    subprocess.run(["apt-get", "-qq", "update"], check=True)
    install = ["apt-get", "-qq", "install", "--no-install-recommends", *DEBIAN_PACKAGES.split()]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    pip = ["/opt/portage/bin/pip", "install", "-q", "--target=/usr/lib/python3/dist-packages"]
    subprocess.run([*pip, *PYTHON_PACKAGES.split()], check=True)
    (PREBUILT / "metadata").mkdir(parents=True)
    (PREBUILT / "metadata/layout.conf").write_text(
        "repo-name = prebuilt\nmasters = gentoo nvidia-stack\nthin-manifests = true\nmanifest-hashes = SHA256\n"
    )
    (PORTAGE / "repos.conf/overlay.conf").write_text(
        f"[nvidia-stack]\nlocation = {OVERLAY}\npriority = 50\n[prebuilt]\nlocation = {PREBUILT}\n"
    )
    (PORTAGE / "package.accept_keywords").write_text("*/*::nvidia-stack\n")
    with (PORTAGE / "make.conf").open("a") as settings:
        settings.write(
            f"""FEATURES="${{FEATURES}} -merge-sync -pid-sandbox -ipc-sandbox -network-sandbox"
            FETCHCOMMAND="false \\${{URI}} \\${{DISTDIR}}/\\${{FILE}}"
            ACCEPT_LICENSE="*"
            CLEAN_DELAY=0
            CUDAARCHS=90
            EVCS_OFFLINE=1
            MAKEOPTS=-j{os.cpu_count()}\n"""
        )
    for package, script in PACKAGE_ENV.items():
        (PORTAGE / "env" / package).parent.mkdir(parents=True, exist_ok=True)
        (PORTAGE / "env" / package).write_text(f"{script}\n")
    sh("the other gccs", "ln -s /srv/gcc-bin/* /usr/x86_64-pc-linux-gnu/gcc-bin")
    boost = " ".join(file.name for file in Path("/usr/lib/x86_64-linux-gnu").glob("libboost*.so.*"))
    (next(Path("/var/db/pkg/dev-libs").glob("boost-*")) / "PROVIDES").write_text(f"x86_64: {boost}\n")
    search_lib64()


def search_lib64() -> None:
    """Makes the loader, pkg-config and CMake search lib64, as on Gentoo. CMake omits lib64 if it detects Debian."""
    Path("/etc/env.d/01lib64").write_text("LDPATH=/usr/lib64\nPKG_CONFIG_PATH=/usr/lib64/pkgconfig\n")
    Path("/etc/debian_version").unlink()


def use_profile(arch: str) -> None:
    sh("the profile", f"ln -sfn /var/db/repos/gentoo/profiles/nvoverlay-rig/{arch} {PORTAGE}/make.profile")


def prebuilt(release: Release) -> Release:
    """Returns a prebuilt substitute for a release that is built from source."""
    name, folder = release.package.partition("/")[2], PREBUILT / release.package
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / "prebuilt.ebuild", folder / f"{name}-{release.version}.ebuild")
    (folder / "Manifest").touch()
    archive = Distfile(f"{name}-linux-x86_64-{release.version}_cuda13-archive.tar.xz", name, 13)
    return replace(release, files=(archive,), repository=PREBUILT)


def is_from_redist(release: Release) -> bool:
    return bool(release.files) and all(file.name.endswith("-archive.tar.xz") for file in release.files)


def provide(release: Release) -> Sources:
    return pack_standins(release) if is_from_redist(release) else copy_true_files(release)


def copy_true_files(release: Release) -> Sources:
    """Copies upstream's own files to DISTDIR. For a release with no distfile, copies git-r3.eclass's git3-src."""
    for name in [file.name for file in release.files] or ["git3-src"]:
        if not (TRUE_DISTFILES / name).exists():
            raise NotGiven(name)
        sh("copying", f"cp -r '{TRUE_DISTFILES / name}' {DISTDIR} && chown -R portage: '{DISTDIR / name}'")
    return Sources({"true distfile" if release.files else "upstream's git"}, [])


def pack_standins(release: Release) -> Sources:
    """Packs the release's test archives, and updates the Manifest to match them. The ebuild stays as shipped."""
    names = [file.name for file in release.files]
    unpacked = [name for name in names if not (STANDINS / f"{name}.json").exists()]
    majors = ",".join(map(str, release.majors))
    environment = os.environ | {"PYTHONPATH": "/source/tests/rig"}
    pack: list[str | Path] = [sys.executable, "-B", HERE / "pack.py", release.arch, majors, *unpacked, STANDINS]
    subprocess.run(pack, env=environment, check=True)

    sources, manifest = Sources(set(), []), release.repository / release.package / "Manifest"
    lines = {line.split()[1]: line for line in manifest.read_text().splitlines()}
    for file in release.files:
        standin = json.loads((STANDINS / f"{file.name}.json").read_text())
        lines[file.name] = standin["manifest"]
        (DISTDIR / file.name).unlink(missing_ok=True)
        (DISTDIR / file.name).symlink_to(STANDINS / file.name)
        if standin["origin"]:
            sources.origins.add(standin["origin"])
        else:
            sources.missing.append(str(file.component))
    manifest.write_text("".join(f"{line}\n" for line in lines.values()))
    return sources


def discard(release: Release) -> None:
    """Removes the release's test archives, because all test archives together would take over 50 GB."""
    for file in release.files:
        (STANDINS / f"{file.name}.json").unlink(missing_ok=True)
        (STANDINS / file.name).unlink(missing_ok=True)


def emerge(release: Release, flags: list[str]) -> None:
    log = sh(
        "emerge", f"USE='{' '.join(flags)}' emerge --oneshot --color=n --nospinner --quiet-build=n '{release.atom}'"
    )
    if "collision" in log:
        raise Fault("a collision")


def unmerge(release: Release) -> None:
    sh("the unmerge", f"emerge --unmerge --color=n '{release.atom}' || ! portageq has_version / '{release.atom}'")
