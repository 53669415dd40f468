"""Starting and timing processes, and the files that they share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
WORK = Path(os.environ.get("BENCHMARK_DATA") or HERE.parents[1] / "data" / "benchmark")
PEER_VENVS = Path(os.environ.get("PEER_VENVS") or Path.home() / ".cache" / "tempocf-peers")
PEERS = {
    "surprise": ["scikit-surprise==1.1.5"],
    "cornac": ["cornac==3.0.1"],
    "libmf": ["libmf==0.9.2", "--no-cache-dir"],
    "similaripy": ["similaripy==0.7.0"],
    "myfm": ["myfm==0.4.0", "setuptools<80"],
    "lenskit": ["torch==2.13.0", "lenskit==2025.8.1"],
}


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def process(*command: Any, threads: int = 1) -> Finished:
    """Wall time and peak memory of a whole process, with every library's threads limited alike."""
    limits = {f"{name}_THREADS": str(threads) for name in ("OMP_NUM", "MKL_NUM", "LK_NUM", "POLARS_MAX")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            [*map(str, command)], stdout=out, stderr=errors, env=environment | limits | {"OPENBLAS_NUM_THREADS": "1"}
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"{command} failed:\n{errors.read().decode()[-2000:]}")
        return Finished(seconds, usage.ru_maxrss / 1024, out.read().decode())


def tempocf(*arguments: Any, threads: int = 2) -> Finished:
    return process(Path(sys.executable).with_name("tempocf"), *arguments, threads=threads)


def own(task: str, threads: int = 1, **arguments: Any) -> Any:
    """A task of own_tasks.py, which uses the Python API."""
    return process(
        sys.executable, HERE / "own_tasks.py", task, json.dumps(arguments, default=str), threads=threads
    ).json


def peer(name: str, task: str, threads: int = 1, **arguments: Any) -> Finished:
    """A task of peer_tasks.py, in the peer's own environment."""
    venv = PEER_VENVS / name
    if not (venv / ".ready").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        avx = dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-O3 -DUSEAVX -mavx") if name == "libmf" else {}
        subprocess.run(
            [venv / "bin/pip", "install", "--quiet", "pandas", "scipy", *PEERS[name]], check=True, env=os.environ | avx
        )
        (venv / ".ready").touch()
    given = json.dumps(arguments | {"threads": threads}, default=str)
    return process(venv / "bin/python", "-P", HERE / "peer_tasks.py", f"{name}_{task}", given, threads=threads)


def config(name: str, **blocks: Any) -> Path:
    """JSON is YAML too."""
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{name}.yaml"
    path.write_text(json.dumps({"split": {"kind": "per-user"}, "models": {"MF": {"kind": "mf"}}} | blocks, default=str))
    return path


def run_config(command: str, path: Path, *options: Any, threads: int = 2) -> Finished:
    return tempocf(
        command,
        path,
        "--fresh",
        "--out",
        WORK / "run",
        "--format",
        "json",
        "--threads",
        threads,
        *options,
        threads=threads,
    )


@cache
def split_files(source: str) -> dict[str, Path]:
    """The per-user split, with ties in file order."""
    folder = WORK / f"split-{Path(source).name}"
    tempocf("split", config("split", data={"source": source, "ties": "file"}), "--out", folder)
    return {"train": folder / "train.csv", "test": folder / "test.csv"}


@cache
def catalogue_file(name: str) -> Path:
    return Path(tempocf("download", name).output.strip())


def synthetic_file(ratings: int, users: int, items: int, long_ids: bool = False) -> Path:
    path = WORK / f"synthetic-{ratings}-{users}-{items}{'-long' * long_ids}.csv"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        own("write_synthetic", 2, path=path, long_ids=long_ids, ratings=ratings, users=users, items=items)
    return path


def markdown(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, [":--", *["--:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
