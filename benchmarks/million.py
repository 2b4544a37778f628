"""A million subjects against 100,000, on one core and on two: `python benchmarks/million.py` prints a CSV.

Elapsed time means something only on a machine that is otherwise idle.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import mam_longitudinal as ml
from mam_longitudinal.datasets import make_cohort

COLUMNS = ["id", "time", "y"]


def measure(subjects: int, n_jobs: int) -> str:
    "The peak memory is the process's, so each fit has its own."
    ml.SplineMixedModel(*COLUMNS).fit(make_cohort(50))
    visits = make_cohort(subjects)[COLUMNS]
    cpu = time.process_time()
    clock = time.perf_counter()
    model = ml.SplineMixedModel(*COLUMNS, n_jobs=n_jobs).fit(visits)
    seconds = f"{time.process_time() - cpu:.1f},{time.perf_counter() - clock:.1f}"
    gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{subjects},{len(visits)},{n_jobs},{seconds},{gib:.2f},{model.log_likelihood_:.6f}"


if __name__ == "__main__":
    print("subjects,visits,cores,cpu_seconds,elapsed_seconds,gib,log_likelihood")
    for subjects, n_jobs in [(100_000, 1), (1_000_000, 1), (1_000_000, 2)]:
        with ProcessPoolExecutor(1) as process:
            print(process.submit(measure, subjects, n_jobs).result(), flush=True)
