"""Write the tiny study that every later release must open: `python tests/bench/store/make_fixture.py`.

Run it once for each new format version. The studies of earlier versions are never made again.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bench
import mlp
from bench.store import pack
from bench.store.schema import FORMAT_VERSION

NAME = f"version-{FORMAT_VERSION}"
FILE = "problem=file problem.path=sales.csv network.hidden=[2] algorithm=adam restarts=1 stop.max_iterations=30"
# Between them they fill every kind of record. The last is the one that is reported.
SWEEPS = (
    f"{FILE} problem.target=revenue problem.lags=1,2 stop.target=null mode=minibatch batch_size=8",
    f"{FILE} problem.target=weather problem.inputs=[month,price,revenue] stop.target=0.3",
    """algorithm=momentum,my_rule.py,lbfgs restarts=3 tune.trials=2 tune.restarts=1 tune.repeats=2 network.hidden=[3]
    problem.validation=0.2 stop.target=auto stop.max_iterations=auto""",
)


def sales():
    random, months = np.random.default_rng(0), pd.date_range("2020-01-01", periods=40, freq="MS")
    weather, price = random.choice(["rain", "snö", "sun"], 40), random.uniform(5, 9, 40).round(1)
    revenue = (100 - 6 * price + 9 * (weather == "sun") + random.normal(size=40)).round(1)
    return pd.DataFrame({"month": months, "weather": weather, "price": price, "revenue": revenue})


if __name__ == "__main__":
    destination = Path(__file__).absolute().parent / "studies" / NAME
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("my_rule.py").write_text(
            mlp.TEMPLATE.replace("import mlp", "import mlp\nimport tiny").replace("1e-8", "tiny.EPSILON")
        )
        Path("tiny.py").write_text("EPSILON = 1e-8")
        sales().to_csv("sales.csv", index=False)
        for overrides in SWEEPS:
            study = bench.run_study(f"name={NAME}", "report.enabled=false", *overrides.split())
        shutil.copytree(study.folder / "store", destination / "store", ignore=shutil.ignore_patterns("lock"))
        shutil.copy(study.folder / "runs.csv", destination / "expected.csv")
        shutil.copy("sales.csv", destination)
        (destination / "results.parquet").write_bytes(pack(study.results))  # as it is logged to MLflow
