"""Runs probe.py in a child process, so that a driver that hangs or crashes still gives an answer."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import driver, host
from .accounts import VISIBLE, Account, change_unit, restart
from .report import NOT_REACHED, Finding

NO_DEVICE, INVALID_DEVICE = 100, 101
# The keys are the numbers of CUresult, with -1 for a library that does not load.
ADVICE = {
    (-1, 34, 221): ("The driver's libraries are not whole.", driver.INSTALL),
    (2, 46): ("Another program may hold the GPU or its memory.", "nvidia-smi"),
    (802,): ("GPUs with NVSwitch need NVIDIA's fabric manager.", "nv-fabricmanager"),
    (803, 804): ("libcuda does not suit the loaded module.", "reboot"),
    (999,): ("This often follows a suspend. Stop all CUDA programs first.", "rmmod nvidia_uvm && modprobe nvidia_uvm"),
}
OTHER_ADVICE = "The kernel's log may say why.", "dmesg | grep NVRM"


@dataclass
class Answer:
    was_asked: bool = False
    # The GPUs were found only without CUDA_VISIBLE_DEVICES.
    were_hidden: bool = False
    # This is the newest CUDA that the driver knows, like 13000.
    cuda: int = 0
    ptx: list[int] = field(default_factory=list)
    sms: list[int] = field(default_factory=list)
    gpus: list[str] = field(default_factory=list)
    # This is the last GPU that was tried.
    gpu: str = ""
    status: int = 0
    error: str = ""


def ask(libcuda: Path, visible: str | None, timeout: float) -> Answer:
    command = [sys.executable, "-ISB", str(Path(__file__).with_name("probe.py")), str(libcuda.absolute())]
    status, output = host.run(command, timeout, CUDA_CACHE_DISABLE="1", CUDA_VISIBLE_DEVICES=visible)
    steps = [json.loads(it) for it in output.splitlines() if it.startswith('{"') and it.endswith("}")]
    answer = Answer(was_asked=True, **{key: value for step in steps for key, value in step.items()})
    if status is None:
        answer.error = f"the driver gave no answer in {timeout:g} s"
    elif status:
        answer.error = f"the driver crashed with {'signal' if status < 0 else 'status'} {abs(status)}"
    elif not answer.gpus and not answer.error:
        answer.status, answer.error = NO_DEVICE, "the driver lists no GPU"
    if visible is not None and answer.status in (NO_DEVICE, INVALID_DEVICE):
        answer = ask(libcuda, None, timeout)
        answer.were_hidden = bool(answer.gpus)
    return answer


def check(answer: Answer, account: Account) -> dict[str, Finding]:
    return {"visible": check_visible(answer, account), "kernel": check_result(answer, account)}


def check_visible(answer: Answer, account: Account) -> Finding:
    if account.visible is None:
        return Finding("ok", f"{VISIBLE} is not set.") if account.is_you else unknown_variable(account)
    text = f"{VISIBLE}={account.visible!r}"
    if not answer.were_hidden and account.visible not in ("", "-1"):
        return Finding("ok", f"{text} leaves a GPU.") if answer.gpus else NOT_REACHED
    text += " hides every GPU."
    if account.is_you:
        return Finding("failed", text, [f"unset {VISIBLE}"], "you")
    if account.unit:
        return Finding("failed", text, change_unit(account, f"UnsetEnvironment={VISIBLE}"))
    return Finding("failed", text, [f"sed -i '/{VISIBLE}/s/^/#/' /etc/conf.d/{account.service}", restart(account)])


def unknown_variable(account: Account) -> Finding:
    if account.service and account.uid is not None and "EnvironmentFiles" not in account.unit:
        return Finding("ok", f"The service's settings give {VISIBLE} no plain value.")
    return Finding("skipped", f"Only that user's own environment can show {VISIBLE}.")


def check_result(answer: Answer, account: Account) -> Finding:
    if not answer.was_asked:
        return NOT_REACHED if account.is_you else Finding("skipped", "You cannot run a kernel yourself at present.")
    if not answer.error:
        whose = "" if account.is_you else ", run by you,"
        return Finding("ok", f"A kernel{whose} gave the right result on {' and '.join(answer.gpus)}.")
    advice, fix = next((it for statuses, it in ADVICE.items() if answer.status in statuses), OTHER_ADVICE)
    text = f"No kernel ran well on {answer.gpu or 'any GPU'}: {answer.error}. {advice}"
    if host.is_container():
        return Finding("failed", text, driver.GIVE_GPUS if fix == driver.INSTALL else [fix], "host")
    return Finding("failed", text, [fix])
