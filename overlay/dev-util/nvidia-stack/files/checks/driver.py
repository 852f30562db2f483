"""Checks the kernel module, libcuda, and that the two have one version."""

import os
import re
from pathlib import Path
from shlex import quote

from fit import loaded_driver

from . import elf, host, packages
from .report import NOT_REACHED, Finding

CHECKS = ["module", "libcuda", "versions"]
PACKAGE = "x11-drivers/nvidia-drivers"
INSTALL = f"emerge {PACKAGE}"
REBUILD = "emerge @module-rebuild"
GIVE_GPUS = ["docker run --gpus all ...", "podman run --device nvidia.com/gpu=all ..."]


def special_node() -> str | None:
    """Gives the GPU's node on a Jetson up to Orin and under WSL. Neither uses the module nvidia for CUDA."""
    return next(filter(os.path.exists, ["/dev/nvgpu/igpu0/ctrl", "/dev/nvhost-ctrl-gpu", "/dev/dxg"]), None)


def is_installed(module: str) -> bool:
    return f"/{module}.ko" in host.read(f"/lib/modules/{os.uname().release}/modules.dep")


def check(libcuda: elf.Elf | None) -> dict[str, Finding]:
    module = check_module(libcuda is not None)
    library = NOT_REACHED if module.failed and not libcuda else check_library(libcuda)
    versions = check_versions(libcuda) if libcuda and not module.failed and not library.failed else NOT_REACHED
    return dict(zip(CHECKS, [module, library, versions], strict=True))


def check_module(has_libcuda: bool) -> Finding:
    if node := special_node():
        return Finding("ok", f"The GPU's driver is behind {node}.")
    if version := loaded_driver():
        return Finding("ok", f"The kernel module nvidia {version} is loaded.")
    if host.is_container() or not os.path.isdir("/sys/module"):
        return Finding("skipped", "No kernel module nvidia can be seen from here.")
    cards = [it.parent for it in Path("/sys/bus/pci/devices").glob("*/vendor") if host.read(it) == "0x10de"]
    drivers = {(it / "driver").resolve().name for it in cards if host.read(it / "class").startswith("0x03")}
    if not drivers:
        return Finding("failed", "No NVIDIA GPU is on the PCI bus. It may be turned off.", ["lspci -d 10de:"], "you")
    install = [] if is_installed("nvidia") else [REBUILD if has_libcuda else INSTALL]
    if other := min(drivers & {"nouveau", "NovaCore"}, default=None):
        fix = [*install, r"printf 'blacklist %s\n' nouveau nova_core > /etc/modprobe.d/no-nouveau.conf", "reboot"]
        return Finding("failed", f"The driver {other} has the GPU. If your initramfs has it, make that again too.", fix)
    if install:
        text = f"The running kernel, {os.uname().release}, has no module nvidia. /usr/src/linux must be that kernel."
        return Finding("failed", text, [*install, "modprobe nvidia"])
    return Finding(
        "failed", "The module nvidia is not loaded. If it does not load, dmesg says why.", ["modprobe nvidia"]
    )


def check_library(libcuda: elf.Elf | None) -> Finding:
    if not libcuda and host.is_container():
        return Finding("failed", "This container was not given the driver's libcuda.so.1.", GIVE_GPUS, "host")
    if not libcuda:
        return Finding("failed", "The driver's libcuda.so.1 is not found.", [INSTALL, "ldconfig"])
    if libcuda.is_stub:
        return avoid(libcuda, "is a stub, which is only for linking")
    if (short := elf.find("libcuda.so")) and short.is_stub:
        found = avoid(short, "is a stub, which breaks the few programs that ask for that name")
        return Finding("warning", found.message, found.fix, found.fix_by)
    return Finding("ok", f"{libcuda.path} is not a stub.")


def avoid(library: elf.Elf, fault: str) -> Finding:
    """Says how to make programs pass over this file."""
    source, folder = library.source, library.path.parent
    if isinstance(source, elf.Elf):
        text = f"{library.path} {fault}. It is found through the RUNPATH of {source.path}."
        kept = ":".join(it for it in source.search_path if Path(source.expand(it)) != folder)
        fix = f"patchelf {f'--set-rpath {quote(kept)}' if kept else '--remove-rpath'} {quote(str(source.path))}"
        return Finding("failed", text, [fix], "you" if os.access(source.path, os.W_OK) else "root")
    text = f"{library.path} {fault}. It is found through {source or 'the default folders'}."
    if source == "LD_LIBRARY_PATH":
        kept = ":".join(it for it in re.split("[:;]", os.environ[source]) if Path(it) != folder)
        return Finding("failed", text, [f"export {source}={quote(kept)}" if kept else f"unset {source}"], "you")
    if folder.name == "stubs":
        fix = f"grep -rF {quote(str(folder))} /etc/env.d /etc/ld.so.conf*"
        return Finding("failed", f"{text} Take that folder out of the files that grep lists.", [fix, "env-update"])
    files = dict.fromkeys([str(library.path), str(library.path.resolve())])
    return Finding("failed", text, [f"rm -f {' '.join(map(quote, files))}", "ldconfig"])


def version_of(libcuda: elf.Elf | None) -> str | None:
    found = libcuda and re.fullmatch(r"libcuda\.so\.(\d{3,}[.\d]+)", libcuda.path.resolve().name)
    return found[1] if found else None


def check_versions(libcuda: elf.Elf) -> Finding:
    module, real = loaded_driver(), libcuda.path.resolve()
    version = version_of(libcuda)
    if special_node() or not module or not version:
        return Finding("skipped", "The module and libcuda have no versions that can be compared.")
    if version == module:
        return Finding("ok", f"libcuda is {version} too.")
    fault = f"is {version}, but the loaded module is {module}"
    if real.parent.name.startswith("compat"):
        return Finding("warning", f"{real} {fault}. That works only on data centre GPUs.")
    if host.is_container():
        return Finding("failed", f"{real} {fault}. A container must get libcuda from its host.", GIVE_GPUS, "host")
    # NVIDIA's own installer, or another program, may have left a copy that hides Portage's.
    is_from_portage = any(packages.RECORDS.glob(f"{PACKAGE}-[0-9]*"))
    if (is_from_portage or libcuda.source not in ("", "ld.so.cache")) and not packages.owner(real):
        return avoid(libcuda, fault)
    if host.run_tool("modinfo", "-F", "version", "nvidia") == version:
        return Finding("failed", f"libcuda {fault}. An old initramfs can also cause this.", ["reboot"])
    return Finding("failed", f"libcuda {fault}. /usr/src/linux must be the kernel that you boot.", [REBUILD, "reboot"])
