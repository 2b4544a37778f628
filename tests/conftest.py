import gc
import os

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"
gc.set_threshold(20_000)  # fewer passes over the many long-lived objects of the imported libraries
