"""`make speed`, or `make speed ARGS='rules sweeps'` for some parts. Run nothing else meanwhile."""

import importlib
import os
import subprocess
import sys

from bench.execute.machine import cpu_model
from bench.track.telemetry import switch_off_telemetry

ONE_CORE = ("iterations", "classes", "rules", "baselines", "lanes", "shapes", "foreign")
PARTS = (*ONE_CORE, "sweeps", "verdicts", "scale", "suite", "prediction", "grid_search", "forecasts")

parts = sys.argv[1:] or PARTS
if unknown := set(parts) - set(PARTS):
    sys.exit(f"There is no part {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
switch_off_telemetry()
# pip compiles what it installs. Without bytecode, a command or a peer's worker would be timed compiling its libraries.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if len(parts) > 1:
    print(f"{cpu_model()}, {os.cpu_count()} cores", flush=True)
    for part in parts:
        subprocess.run([sys.executable, "-m", "tests.speed", part], check=True)
else:
    if parts[0] in ONE_CORE and hasattr(os, "sched_setaffinity"):
        # Before a peer is imported and sizes its thread pool. A sweep gives each run one core, and so does this.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    importlib.import_module(f"tests.speed.{parts[0]}").main()
