"""A rule's own modules: found without PYTHONPATH, hashed whole, and run as they were hashed."""

import pickle
import shutil
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

import mlp
from tests.mlp import reference

NET = mlp.Network((3, 5, 2))
X, Y, START = reference.problem(NET, 20)
HELPER = """\
RATE = {rate}
class Schedule:
    def rate(self): return RATE
schedule = Schedule()
def by_default(*, rate=RATE): return rate
"""
RULE = """\
import mlp
{imports}
class Rule(mlp.Algorithm):
    compiled = {compiled}
    def run(self, t):
        {inside}
        while t.next():
            t.weights -= {rate} * t.gradient
"""


def write(folder, rate, imports="import lab.steps", reads="lab.steps.RATE", inside="pass", compiled=False):
    (folder / "lab").mkdir(parents=True, exist_ok=True)
    (folder / "lab/steps.py").write_text(HELPER.format(rate=rate))
    (folder / "lab/relay.py").write_text("from . import steps")
    (folder / "rule.py").write_text(RULE.format(imports=imports, compiled=compiled, inside=inside, rate=reads))
    return folder / "rule.py"


def assert_has_rate(rule, rate):
    found, expected = (
        mlp.train(NET, X, Y, each, weights=START, max_iterations=5) for each in (rule(), mlp.Backprop(rate))
    )
    assert_array_equal(found.weights, expected.weights)


@pytest.mark.parametrize(
    "way",
    [
        {"compiled": True},
        {"imports": "from lab.relay import steps", "reads": "steps.RATE", "compiled": True},
        {"imports": "from lab.steps import Schedule", "reads": "Schedule().rate()"},
        {"imports": "from lab.steps import schedule", "reads": "schedule.rate()"},
        {"imports": "from lab.steps import by_default", "reads": "by_default()"},
        {"imports": "", "inside": "import lab.steps as steps", "reads": "steps.RATE"},
        {"imports": "import importlib", "reads": "importlib.import_module('lab.steps').RATE"},
        {"imports": "import importlib, lab", "reads": "importlib.import_module('.steps', lab.__name__).RATE"},
        {"imports": "import importlib, lab", "reads": "importlib.import_module('lab.' + 'STEPS'.lower()).RATE"},
    ],
)
@pytest.mark.parametrize("beside", [True, False])
def test_an_edit_gives_new_code_and_both_versions_keep_their_own(tmp_path, monkeypatch, way, beside):
    monkeypatch.chdir(tmp_path)
    rules = {}
    for rate in (0.1, 0.3):  # of one length and within one second, which a .pyc file would not notice
        path = write(tmp_path / "a", rate, **way)
        if not beside:
            monkeypatch.syspath_prepend(tmp_path / "a")
            path = shutil.copy(path, tmp_path)
        rules[rate] = mlp.load_file(path)
    assert len(set(map(mlp.fingerprint, rules.values()))) == 2
    for rate, rule in rules.items():
        assert_has_rate(rule, rate)


def test_a_source_is_enough_on_a_machine_without_the_files(tmp_path):
    rule = mlp.load_file(write(tmp_path / "a", 0.1))
    assert mlp.fingerprint(mlp.load_file(write(tmp_path / "moved", 0.1))) == mlp.fingerprint(rule)
    shutil.rmtree(tmp_path / "a")
    script = "import mlp, pickle, sys; print(mlp.fingerprint(mlp.load_algorithm(pickle.load(sys.stdin.buffer))))"
    found = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(rule.source))
    assert found.decode().strip() == mlp.fingerprint(rule)


def test_a_rule_that_was_moved_loads_its_compiled_code(tmp_path):
    assert_has_rate(mlp.load_file(write(tmp_path / "a", 0.2, compiled=True)), 0.2)
    shutil.move(tmp_path / "a", tmp_path / "b")
    script = f"import mlp; mlp.compile_algorithm(mlp.load_file({str(tmp_path / 'b/rule.py')!r}))"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_folder_that_the_rule_puts_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    imports = f"import sys; sys.path.append({str(tmp_path / 'a')!r}); from lab.steps import schedule"
    for rate in (0.1, 0.3):
        path = shutil.copy(write(tmp_path / "a", rate, imports, "schedule.rate()"), tmp_path)
        assert_has_rate(mlp.load_file(path), rate)
    for name in ("lab", "lab.steps"):
        del sys.modules[name]


READER = """\
import dataclasses, importlib.resources, json, pathlib, numba
@dataclasses.dataclass
class Settings:
    rate: float
class Holder:
    RATE = float(importlib.resources.files(__package__).joinpath("rate.txt").read_text())
    def rate(self): return self.RATE
RATE = json.loads(pathlib.Path(__file__).with_name("rate.txt").read_text())
settings = Settings(RATE)
@numba.njit(cache=True)
def one(): return 1.0
"""


@pytest.mark.parametrize("reads", ["lab.RATE * lab.one()", "lab.settings.rate", "lab.Holder().rate()", "OWN"])
def test_what_is_read_from_a_data_file_on_import_is_hashed(tmp_path, reads):
    own = "import lab, pathlib; OWN = float((pathlib.Path(__file__).parent / 'lab/rate.txt').read_text())"
    path, found = write(tmp_path, 0, own, reads), []
    (tmp_path / "lab/__init__.py").write_text(READER)
    for rate in (0.1, 0.3, 0.1):
        (tmp_path / "lab/rate.txt").write_text(str(rate))
        found.append(mlp.fingerprint(rule := mlp.load_file(path)))
        assert_has_rate(rule, rate)
    assert found[0] == found[2] != found[1]


def test_a_module_that_only_a_run_can_find_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    path = write(tmp_path, 0.1, "import sys", "steps.RATE", f"sys.path.append({str(tmp_path / 'lab')!r}); import steps")
    with pytest.raises(mlp.RuleError, match=r"(?s)line 6.*An edit to .*steps\.py would go unnoticed"):
        assert_has_rate(mlp.load_file(path), 0.1)
    del sys.modules["steps"]


def test_a_library_counts_by_its_version(tmp_path, monkeypatch):
    record = tmp_path / "site/some_library-1.dist-info"
    record.mkdir(parents=True)
    (record / "top_level.txt").write_text("some_library")
    (tmp_path / "site/some_library.py").write_text("RATE = 0.1")
    monkeypatch.syspath_prepend(tmp_path / "site")
    path, found = write(tmp_path, 0, "", "some_library.RATE", "import some_library"), set()
    for version in "12":
        (record / "METADATA").write_text(f"Name: some-library\nVersion: {version}")
        found.add(mlp.fingerprint(rule := mlp.load_file(path)))
        assert rule.source.modules == ()
    assert len(found) == 2


@pytest.mark.parametrize(("rate", "message"), [("1 / 0", "ZeroDivisionError"), ("(", "SyntaxError")])
def test_a_fault_in_a_helper_is_told_by_its_own_line(tmp_path, rate, message):
    with pytest.raises(mlp.RuleError, match=f"(?s)^lab/steps.py, line .*{message}"):
        mlp.load_file(write(tmp_path, rate))
