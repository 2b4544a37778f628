"""Measure our models again, and note each benchmark's cost: python benchmarks/rerun.py [NAME ...]."""

import argparse
import os
import resource
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "benchmarks/results/runs.csv"

# Each writes results/NAME.csv. peers.py does so itself, and the others print it.
PARTS = ("visits", "discrete", "forecasts", "tables", "subjects", "covariates", "rows")
COMMANDS = {part: f"peers.py {part} --ours" for part in PARTS} | {
    "forecast_bands": "forecast_bands.py",
    "risks": "risks.py --ours",
    "class_rates": "class_rates.py",
    "error_rates": "error_rates.py",
    "joint_rates": "joint_rates.py",
    "joint_cost": "joint_cost.py",
    "answer_costs": "answer_costs.py",
    "scaling": "scaling.py",
    "r_speed": "r_speed.py",
}
# One process and one thread, so that all of the CPU time is counted.
ONE_CORE = dict.fromkeys(["LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rerun(name: str) -> None:
    arguments = f"benchmarks/{COMMANDS[name]}".split()
    start = cpu_seconds()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, env=os.environ | ONE_CORE, stdout=subprocess.PIPE, check=True
    )
    seconds = round(cpu_seconds() - start)
    if name not in PARTS:
        RUNS.with_stem(name).write_bytes(done.stdout)
    runs = pd.read_csv(RUNS, index_col="benchmark").to_dict("index") if RUNS.exists() else {}
    runs[name] = {"command": f"python {' '.join(arguments)}", "CPU seconds": seconds}
    table = pd.DataFrame([{"benchmark": own} | runs[own] for own in COMMANDS if own in runs])
    table.to_csv(RUNS, index=False)
    print(f"{name}: {seconds} CPU seconds", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(COMMANDS)}; by default all")
    names = parser.parse_args().names
    if set(names) - set(COMMANDS):
        parser.error(f"the benchmarks are {', '.join(COMMANDS)}")
    for name in names or COMMANDS:
        rerun(name)
