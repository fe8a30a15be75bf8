"""Set up the course and open it. Needs only Python 3.11 or later.

python start.py          open JupyterLab at the first notebook (further options go to JupyterLab)
python start.py test     run lint, types, unit tests, the notebooks and the browser tests
python start.py kernel   register a kernel with an existing Jupyter or JupyterHub
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
LARGEST_UPLOAD = (
    200 * 2**20
)  # Jupyter's own limit of 10 MB would drop a phone's photo without a word


def run(*module_and_arguments: str, may_fail: bool = False, **variables: str) -> int:
    """Run a module in the course's environment, and stop if it fails."""
    environment = {
        **os.environ,
        **variables,
        "PATH": os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", "")]),
    }
    interrupted = False
    with subprocess.Popen(
        [PYTHON, "-m", *module_and_arguments], cwd=ROOT, env=environment
    ) as process:
        while process.poll() is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # the child gets Ctrl+C too, and Jupyter asks before it quits
                interrupted = True
    if process.returncode and (interrupted or not may_fail):
        sys.exit(process.returncode)
    return process.returncode


def set_up(target: str) -> None:
    """Install what pyproject.toml lists, unless that very list was installed here, to the end."""
    stamp = VENV / f"installed{target}.txt"
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv. The first time, this takes a few minutes.", flush=True)
    venv.create(VENV, clear=not PYTHON.exists(), with_pip=True, symlinks=os.name != "nt")
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        # On Linux, PyPI's PyTorch brings gigabytes of CUDA. Elsewhere it is the small build already.
        # pip's own settings are left out: a torchvision from another index would not load with this torch.
        small = [
            "--isolated",
            "--index-url",
            CPU_INDEX,
            "--retries",
            "1",
            "--timeout",
            "15",
            "torch",
            "torchvision",
        ]
        if run("pip", "install", *small, may_fail=True, PIP_CONFIG_FILE=os.devnull):
            print(
                "PyTorch's small build is out of reach, so the larger one comes from your usual index.",
                flush=True,
            )
    run("pip", "install", "--editable", target)
    stamp.write_bytes(wanted)


def open_lab(options: list[str]) -> None:
    set_up(".")
    run(
        "jupyterlab",
        "--ip=127.0.0.1",
        "--LabApp.default_url=/lab/tree/notebooks/00_count_anything.ipynb",
        f"--ServerApp.tornado_settings={{'websocket_max_message_size': {LARGEST_UPLOAD}}}",
        *options,
    )


def test() -> None:
    set_up(".[test]")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("mypy")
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
    # A hub starts kernels with an environment of its own, so the class's cache travels with the kernel.
    shared = os.environ.get("HELPERS_SHARED_CACHE")
    settings = (
        ["--env", "HELPERS_SHARED_CACHE", str(Path(shared).expanduser().resolve())]
        if shared
        else []
    )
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
