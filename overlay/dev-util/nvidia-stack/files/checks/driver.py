"""Checks the kernel module and libcuda, and that both have the same version."""

import os
import re
from pathlib import Path
from shlex import quote

from fit import loaded_driver

from . import elf, host, packages
from .report import NOT_REACHED, Result

CHECKS = ["module", "libcuda", "versions"]
PACKAGE = "x11-drivers/nvidia-drivers"
INSTALL = f"emerge {PACKAGE}"
REBUILD = "emerge @module-rebuild"
GIVE_GPUS = ["docker run --gpus all ...", "podman run --device nvidia.com/gpu=all ..."]


def special_node() -> str | None:
    """Returns the GPU's device node on a Jetson up to Orin, or under WSL. On other systems, returns None.
    On those two kinds of system, CUDA does not use the kernel module nvidia.
    """
    return next(filter(os.path.exists, ["/dev/nvgpu/igpu0/ctrl", "/dev/nvhost-ctrl-gpu", "/dev/dxg"]), None)


def is_installed(module: str) -> bool:
    return f"/{module}.ko" in host.read(f"/lib/modules/{os.uname().release}/modules.dep")


def check(libcuda: elf.Elf | None) -> dict[str, Result]:
    module = check_module(libcuda is not None)
    library = NOT_REACHED if module.failed and not libcuda else check_library(libcuda)
    versions = check_versions(libcuda) if libcuda and not module.failed and not library.failed else NOT_REACHED
    return dict(zip(CHECKS, [module, library, versions], strict=True))


def check_module(has_libcuda: bool) -> Result:
    if node := special_node():
        return Result("ok", f"This system reaches the GPU's driver through {node}.")
    if version := loaded_driver():
        return Result("ok", f"The kernel module nvidia {version} is loaded.")
    if host.is_container() or not os.path.isdir("/sys/module"):
        return Result("skipped", "The kernel module nvidia cannot be seen from here.")
    cards = [it.parent for it in Path("/sys/bus/pci/devices").glob("*/vendor") if host.read(it) == "0x10de"]
    drivers = {(it / "driver").resolve().name for it in cards if host.read(it / "class").startswith("0x03")}
    if not drivers:
        text = "No NVIDIA GPU is on the PCI bus. The GPU may be turned off."
        return Result("failed", text, ["lspci -d 10de:"], "you")
    install = [] if is_installed("nvidia") else [REBUILD if has_libcuda else INSTALL]
    if other := min(drivers & {"nouveau", "NovaCore"}, default=None):
        fix = [*install, r"printf 'blacklist %s\n' nouveau nova_core > /etc/modprobe.d/no-nouveau.conf", "reboot"]
        text = f"The driver {other} controls the GPU. If your initramfs contains {other}, rebuild the initramfs too."
        return Result("failed", text, fix)
    if install:
        text = f"The running kernel, {os.uname().release}, has no module nvidia."
        text += " Before you build the module, make /usr/src/linux point to the sources of that kernel."
        return Result("failed", text, [*install, "modprobe nvidia"])
    text = "The kernel module nvidia is not loaded. If modprobe cannot load the module, dmesg says why."
    return Result("failed", text, ["modprobe nvidia"])


def check_library(libcuda: elf.Elf | None) -> Result:
    if not libcuda and host.is_container():
        return Result("failed", "This container was not given the driver's libcuda.so.1.", GIVE_GPUS, "host")
    if not libcuda:
        return Result("failed", "The driver's library libcuda.so.1 was not found.", [INSTALL, "ldconfig"])
    if libcuda.is_stub:
        return avoid(libcuda, "is a stub, which is only for linking")
    if (short := elf.find("libcuda.so")) and short.is_stub:
        found = avoid(short, "is a stub, which breaks the few programs that load libcuda by that name")
        return Result("warning", found.message, found.fix, found.fix_by)
    return Result("ok", f"{libcuda.path} is not a stub.")


def avoid(library: elf.Elf, fault: str) -> Result:
    """Returns a failure whose commands keep programs from loading this library."""
    source, folder = library.source, library.path.parent
    if isinstance(source, elf.Elf):
        text = f"{library.path} {fault}. Programs find that file through the RUNPATH of {source.path}."
        kept = ":".join(it for it in source.search_path if Path(source.expand(it)) != folder)
        fix = f"patchelf {f'--set-rpath {quote(kept)}' if kept else '--remove-rpath'} {quote(str(source.path))}"
        return Result("failed", text, [fix], "you" if os.access(source.path, os.W_OK) else "root")
    text = f"{library.path} {fault}. Programs find that file through {source or 'the default library folders'}."
    if source == "LD_LIBRARY_PATH":
        kept = ":".join(it for it in re.split("[:;]", os.environ[source]) if Path(it) != folder)
        return Result("failed", text, [f"export {source}={quote(kept)}" if kept else f"unset {source}"], "you")
    if folder.name == "stubs":
        fix = f"grep -rF {quote(str(folder))} /etc/env.d /etc/ld.so.conf*"
        text += f" Remove {folder} from the files that grep lists, and then run env-update."
        return Result("failed", text, [fix, "env-update"])
    files = dict.fromkeys([str(library.path), str(library.path.resolve())])
    return Result("failed", text, [f"rm -f {' '.join(map(quote, files))}", "ldconfig"])


def version_of(libcuda: elf.Elf | None) -> str | None:
    found = libcuda and re.fullmatch(r"libcuda\.so\.(\d{3,}[.\d]+)", libcuda.path.resolve().name)
    return found[1] if found else None


def check_versions(libcuda: elf.Elf) -> Result:
    module, real = loaded_driver(), libcuda.path.resolve()
    version = version_of(libcuda)
    if special_node() or not module or not version:
        return Result("skipped", "The versions of the kernel module and of libcuda cannot be compared on this system.")
    if version == module:
        return Result("ok", f"libcuda has the same version as the kernel module, {version}.")
    fault = f"has version {version}, but the loaded kernel module has version {module}"
    if real.parent.name.startswith("compat"):
        return Result("warning", f"{real} {fault}. NVIDIA's compat build of libcuda works only on data centre GPUs.")
    if host.is_container():
        return Result("failed", f"{real} {fault}. A container must get libcuda from its host.", GIVE_GPUS, "host")
    # NVIDIA's own installer, or another program, may have left a copy of libcuda that hides the copy from Portage.
    is_from_portage = any(packages.RECORDS.glob(f"{PACKAGE}-[0-9]*"))
    if (is_from_portage or libcuda.source not in ("", "ld.so.cache")) and not packages.owner(real):
        return avoid(libcuda, fault)
    if host.run_tool("modinfo", "-F", "version", "nvidia") == version:
        text = f"libcuda {fault}. The new module is installed, so reboot. An old initramfs can also cause this failure."
        return Result("failed", text, ["reboot"])
    text = f"libcuda {fault}. Before you rebuild the module, make /usr/src/linux point to the kernel that you boot."
    return Result("failed", text, [REBUILD, "reboot"])
