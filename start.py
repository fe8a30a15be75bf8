"""Set up the course and open it. Needs only Python 3.11 or later.

python start.py          open JupyterLab at the first notebook (further options go to JupyterLab)
python start.py test     run lint, types, unit tests, the notebooks and the browser tests
python start.py kernel   register a kernel with an existing Jupyter or JupyterHub
"""

import os
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
INTERRUPTED = 130  # the shell's exit status for Ctrl+C
SCRIPTS = {"lint-imports"}  # tools that have no module to run
LAB_SETTINGS = {
    "ServerApp.ip": "127.0.0.1",
    "ServerApp.allow_root": True,  # a container with a GPU often has no other user
    "LabApp.default_url": "/lab/tree/notebooks/00_count_anything.ipynb",
}


def run(tool: str, *arguments: str, may_fail: bool = False, **variables: str) -> int:
    """Run a tool in the course's environment, and stop if it fails or is interrupted."""
    path = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")])
    environment = {**os.environ, **variables, "PATH": path}
    command = [str(PYTHON.with_name(tool))] if tool in SCRIPTS else [str(PYTHON), "-m", tool]
    interrupted = False
    with subprocess.Popen([*command, *arguments], cwd=ROOT, env=environment) as process:
        while process.poll() is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # the child gets Ctrl+C too, and Jupyter asks before it quits
                interrupted = True
    if interrupted and tool != "jupyterlab":  # for which Ctrl+C is the usual end
        sys.exit(INTERRUPTED)
    if process.returncode and not may_fail:
        sys.exit(process.returncode)
    return process.returncode


def refuse_computers_without_pytorch() -> None:
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit(
            "PyTorch has no current build for Intel Macs. Use Colab: see docs/installing.md. "
            "If this Mac has Apple silicon, its Python is made for Intel: install an arm64 one."
        )
    if sys.maxsize < 2**32:
        sys.exit("PyTorch has no build for a 32-bit Python. Install a 64-bit one.")


def set_up(target: str) -> None:
    """Install what pyproject.toml lists, unless that very list was installed here, to the end."""
    stamp = VENV / f"installed{target}.txt"
    wanted = os.fsencode(ROOT) + b"\n" + (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return
    refuse_computers_without_pytorch()
    print("Installing into .venv. The first time, this takes a few minutes.", flush=True)
    venv.create(VENV, clear=not PYTHON.exists(), with_pip=True, symlinks=os.name != "nt")
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        install_small_pytorch()
    run("pip", "install", "--editable", target)
    stamp.write_bytes(wanted)


def install_small_pytorch() -> None:
    """On Linux, PyPI's PyTorch brings gigabytes of CUDA. Elsewhere it is small already."""
    # pip's own settings are left out: another index's torchvision would not load with this torch.
    source = ["--isolated", "--index-url", CPU_INDEX, "--retries=1", "--timeout=15"]
    packages = ["torch", "torchvision"]
    failed = run("pip", "install", *source, *packages, may_fail=True, PIP_CONFIG_FILE=os.devnull)
    if failed:
        print("PyTorch's small build is out of reach, so your usual index serves.", flush=True)


def open_lab(options: list[str]) -> None:
    set_up(".")
    # Jupyter refuses a setting that is given twice, so ours give way to the user's.
    given = {setting_name(option) for option in options if option.startswith("--")}
    ours = [
        f"--{setting}={value}"
        for setting, value in LAB_SETTINGS.items()
        if setting_name(setting) not in given
    ]
    run("jupyterlab", *ours, *options)


def setting_name(option: str) -> str:
    """The same for every spelling: `--ip`, `--ip=0.0.0.0` and `--ServerApp.ip=::1` give "ip"."""
    name = option.lstrip("-").partition("=")[0]
    return name.rpartition(".")[2].replace("-", "_")


def test() -> None:
    set_up(".[test]")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
    run("lint-imports")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")
    run("helpers", "prepare")
    os.environ["TQDM_DISABLE"] = "1"  # nbval would count a progress bar as an output
    run(
        "pytest",
        "--nbval",
        "--nbval-current-env",
        "--nbval-sanitize-with=tests/nbval.cfg",
        "notebooks",
        "tests",
    )


def register_kernel(options: list[str]) -> None:
    set_up(".")
    settings = []
    # A hub gives kernels an environment of its own, so the class's cache travels with the kernel.
    if shared := os.environ.get("HELPERS_SHARED_CACHE"):
        settings = ["--env", "HELPERS_SHARED_CACHE", str(Path(shared).expanduser().resolve())]
    name = ["--name=counting-course", "--display-name=Counting course"]
    run("ipykernel", "install", *name, *settings, *(options or ["--user"]))


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The course needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if arguments == ["test"]:
        test()
    elif arguments[:1] == ["kernel"]:
        register_kernel(arguments[1:])
    elif arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
    elif not arguments or arguments[0].startswith("-"):
        open_lab(arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
