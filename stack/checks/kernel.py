"""Runs probe.py in a child process, so that the check can still report a driver that hangs or crashes."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import driver, host
from .accounts import VISIBLE, Account, change_unit, restart
from .report import NOT_REACHED, Result

NO_DEVICE, INVALID_DEVICE = 100, 101
# The keys are CUresult error codes. The code -1 stands for a libcuda that cannot be loaded.
ADVICE = {
    (-1, 34, 221): ("Some of the driver's libraries are missing or damaged.", driver.INSTALL),
    (2, 46): ("Another program may be using the GPU or its memory.", "nvidia-smi"),
    (802,): ("GPUs with NVSwitch need NVIDIA's fabric manager.", "nv-fabricmanager"),
    (803, 804): ("libcuda does not match the loaded kernel module.", "reboot"),
    (999,): (
        "This error often follows a suspend. Stop all CUDA programs before you reload the module.",
        "rmmod nvidia_uvm && modprobe nvidia_uvm",
    ),
}
OTHER_ADVICE = "The log of the Linux kernel may say why.", "dmesg | grep NVRM"


@dataclass
class Answer:
    was_asked: bool = False
    # The value is True if the driver listed GPUs only after CUDA_VISIBLE_DEVICES was unset.
    were_hidden: bool = False
    # The newest CUDA version that the driver supports, such as 13000 for CUDA 13.0.
    cuda: int = 0
    ptx: list[int] = field(default_factory=list)
    sms: list[int] = field(default_factory=list)
    gpus: list[str] = field(default_factory=list)
    # The last GPU on which probe.py tried the kernel.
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


def check(answer: Answer, account: Account) -> dict[str, Result]:
    return {"visible": check_visible(answer, account), "kernel": check_result(answer, account)}


def check_visible(answer: Answer, account: Account) -> Result:
    if account.visible is None:
        return Result("ok", f"{VISIBLE} is not set.") if account.is_you else unknown_variable(account)
    text = f"{VISIBLE}={account.visible!r}"
    if not answer.were_hidden and account.visible not in ("", "-1"):
        return Result("ok", f"{text} leaves at least one GPU visible.") if answer.gpus else NOT_REACHED
    text += " hides every GPU."
    if account.is_you:
        return Result("failed", text, [f"unset {VISIBLE}"], "you")
    if account.unit:
        return Result("failed", text, change_unit(account, f"UnsetEnvironment={VISIBLE}"))
    return Result("failed", text, [f"sed -i '/{VISIBLE}/s/^/#/' /etc/conf.d/{account.service}", restart(account)])


def unknown_variable(account: Account) -> Result:
    if account.service and account.uid is not None and "EnvironmentFiles" not in account.unit:
        return Result("ok", f"The service's settings do not set {VISIBLE} to a fixed value.")
    return Result("skipped", f"This check cannot see the value of {VISIBLE} in that user's environment.")


def check_result(answer: Answer, account: Account) -> Result:
    if not answer.was_asked:
        text = "No kernel was run, because you cannot use the GPU yourself at present."
        return NOT_REACHED if account.is_you else Result("skipped", text)
    if not answer.error:
        whose = "" if account.is_you else ", run by you,"
        return Result("ok", f"A kernel{whose} gave the right result on {' and '.join(answer.gpus)}.")
    advice, fix = next((it for statuses, it in ADVICE.items() if answer.status in statuses), OTHER_ADVICE)
    failure = f"failed on {answer.gpu}" if answer.gpu else "could not be started"
    text = f"The test kernel {failure}: {answer.error}. {advice}"
    if host.is_container():
        return Result("failed", text, driver.GIVE_GPUS if fix == driver.INSTALL else [fix], "host")
    return Result("failed", text, [fix])
