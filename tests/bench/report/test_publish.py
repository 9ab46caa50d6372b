import contextlib
import hashlib
import io
import itertools
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from PIL import Image, ImageChops, ImageStat

from bench.publish import publish
from bench.records import ReportSettings
from bench.report import drawers, manifest
from tests.bench import made_up
from tests.bench.execute.sweeping import wait_for
from tests.bench.report.studies import DEGENERATE
from tests.bench.test_recovery import is_running

ON, OFF = ReportSettings(), ReportSettings(enabled=False)
CSVS = {"runs.csv", "summary.csv", "comparisons.csv"}
EARLIER = ("report.html", "figures/", "tables/")


@pytest.fixture(scope="module")
def results():
    return DEGENERATE["nothing solved"]()  # it has few figures


@pytest.fixture(scope="module")
def original(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    publish(results, folder, ON)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def imported_by_publishing(results, folder, settings):
    """The modules that a new process has loaded once it has published."""
    script = (
        "import pickle, sys; from bench.publish import publish; "
        "publish(*pickle.load(sys.stdin.buffer)); print(*sys.modules)"
    )
    given = pickle.dumps((results, folder, settings))
    done = subprocess.run([sys.executable, "-c", script], input=given, capture_output=True, check=True)
    assert done.stderr == b""
    return set(done.stdout.decode().split())


def test_another_process_writes_the_same_bytes(results, original, tmp_path):
    assert "matplotlib" in imported_by_publishing(results, tmp_path, ON)
    assert contents(tmp_path) == contents(original)


def test_helpers_draw_the_same_bytes_as_this_process(results):
    from bench.analyse import analyse
    from bench.report.gallery import charts

    found = charts(analyse(results, ON))
    with drawers.Drawers(2) as pool:
        pool.start(1)
        pool.wait_until_idle()  # which must not use up its word that it is ready
        pool.begin(found)
        wait_for(lambda: len(pool._drawn) == len(found))
        assert pool.finish() == {name: drawers.draw(chart) for name, chart in found.items()}
    for drawn in pool.finish().values():
        preview, png = (Image.open(io.BytesIO(each)).convert("RGB") for each in (drawn.preview, drawn.formats["png"]))
        assert preview.size == png.size
        assert preview.getpixel((0, 0)) == (255, 255, 255)
        assert max(ImageStat.Stat(ImageChops.difference(preview, png)).mean) < 0.5


def test_the_style_is_seaborns_whatever_the_cache_holds(tmp_path, monkeypatch):
    import seaborn as sns

    from bench.report.style import _ticks_style

    monkeypatch.setenv("MLPBENCH_CACHE", str(tmp_path))
    assert _ticks_style() == _ticks_style() == sns.axes_style("ticks")
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:50])
    assert _ticks_style() == sns.axes_style("ticks")


def test_what_a_helper_cannot_draw_is_drawn_here(results):
    from bench.analyse import analyse
    from bench.report.gallery import charts

    chart = next(iter(charts(analyse(results, ON)).values()))
    with drawers.Drawers(1) as pool:
        pool.begin({"local": replace(chart, plot=lambda *arguments: chart.plot(*arguments))})
        wait_for(lambda: not pool._waiting)
        assert pool.finish() == {"local": drawers.draw(chart)}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_helpers_of_a_script_without_a_guard_end_with_it(ending, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import time\nfrom bench.report.drawers import Drawers\nwith Drawers(2) as drawers:\n"
        "    drawers.start()\n    print('begun', flush=True)\n    time.sleep(100)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline() == b"begun\n"
        helpers = psutil.Process(process.pid).children()
        process.send_signal(ending)
    assert len(helpers) == 2
    wait_for(lambda: not any(map(is_running, helpers)))


def test_the_verdict_comes_before_any_file(results, quick_report, tmp_path):
    heard = []
    for _ in range(2):
        said = publish(results, tmp_path, ON, lambda text: heard.append((text, set(contents(tmp_path))))).console
        assert "0/6" in heard[-1][0] and "0/6" not in said and "report.html" in said
    assert heard[0][1] == set() and len(heard) == 2


def test_without_a_report_no_plotting_library_is_loaded(results, tmp_path):
    assert not {"seaborn", "matplotlib"} & imported_by_publishing(results, tmp_path, OFF)
    assert set(contents(tmp_path)) == CSVS


def test_an_unchanged_study_is_not_even_analysed(results, folder):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    assert not {"seaborn", "matplotlib", "bench.analyse"} & imported_by_publishing(results, folder, ON)
    published = publish(results, folder, ON)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    assert not published.changed
    assert {str(path.relative_to(folder)) for path in published.paths} == set(contents(folder))
    assert "0/6" in published.console
    assert list(published.analysis.summary["runs"]) == [6, 6]


def test_missing_files_come_back_and_edits_stay_while_their_files_have_nothing_new(results, original, folder):
    mine = {"tables/summary.tex": b"my caption", "summary.csv": b"my column"}
    put(folder, mine)
    assert all(f"{folder}/{name}" in publish(results, folder, ON).console.partition("edited")[2] for name in mine)
    (folder / "figures/curves.pdf").unlink()
    assert publish(results, folder, ON).changed
    assert contents(folder) == contents(original) | mine


@pytest.fixture
def quick_report(monkeypatch):
    """A report of a few bytes that follow the runs, for tests that publish many times."""

    def render(analysis, made, csvs, drawers):
        runs = len(analysis.runs)
        names = ("report.html", "tables/a.tex", f"figures/{runs}.svg")
        return {name: f"{name} of {runs}".encode() for name in names} | csvs()

    monkeypatch.setattr("bench.report.render.render", render)


def study(restarts):
    return made_up.results(1, restarts=restarts)


def fresh(restarts, tmp_path):
    publish(study(restarts), tmp_path / f"fresh-{restarts}", ON)
    return contents(tmp_path / f"fresh-{restarts}")


def as_released(path):
    files = {name: hashlib.sha256(data).hexdigest() for name, data in contents(path.parent).items()}
    path.write_text(json.dumps({"key": "0" * 64, "console": "", "files": files}))


LISTS = {
    "whole": lambda path: None,
    "of the first release": as_released,
    "lost": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "not text": lambda path: path.write_bytes(b'{"key": "\xff"}'),
}


@pytest.mark.parametrize("state", LISTS)
def test_a_users_files_survive_a_new_report_and_the_console_says_where(state, quick_report, tmp_path):
    publish(study(2), folder := tmp_path / "study", ON)
    LISTS[state](folder / manifest.NAME)
    in_the_way = {"runs.csv": b"sorted", "tables/a.tex": b"my caption", "figures/3.svg": b"never ours"}
    elsewhere = {"notes.txt": b"notes", "figures/2.svg": b"restyled"}
    put(folder, in_the_way | elsewhere)
    said = publish(study(3), folder, ON).console
    expected = fresh(3, tmp_path) | elsewhere | {f"edited/{name}": data for name, data in in_the_way.items()}
    assert expected.items() <= contents(folder).items()
    assert all(f"{folder}/edited/{name}" in said for name in in_the_way)
    if state in ("whole", "of the first release"):
        assert contents(folder) == expected and f"{folder}/figures/2.svg" in said


def test_a_second_edit_does_not_replace_the_first(quick_report, tmp_path):
    for restarts in (2, 3, 4):
        publish(study(restarts), tmp_path, ON)
        put(tmp_path, {"tables/a.tex": b"edit %d" % restarts})
    assert contents(tmp_path / "edited") == {"tables/a.tex": b"edit 2", "tables/a-2.tex": b"edit 3"}
    assert set(contents(tmp_path / "figures")) == {"4.svg"}


def test_a_link_a_folder_or_a_file_in_place_of_a_folder_is_kept_too(quick_report, tmp_path):
    mine = {"tables": b"a file", "report.html/inside": b"a folder"}
    put(folder := tmp_path / "study", mine)
    (folder / "runs.csv").symlink_to(tmp_path / "absent")
    publish(study(2), folder, ON)
    assert contents(folder) == fresh(2, tmp_path) | {f"edited/{name}": data for name, data in mine.items()}
    assert (folder / "edited/runs.csv").readlink() == tmp_path / "absent"


def test_a_lost_list_only_costs_the_work(results, original, folder):
    (folder / manifest.NAME).unlink()
    assert publish(results, folder, ON).changed
    assert contents(folder) == contents(original)


def test_without_a_report_the_earlier_one_stays_and_is_called_out_of_date(quick_report, tmp_path):
    publish(study(2), folder := tmp_path / "study", ON)
    old, new = contents(folder), fresh(3, tmp_path)
    for _ in range(2):
        current, _, stale = publish(study(3), folder, OFF).console.partition("Out of date")
        assert all(f"{folder}/{name}" in stale and f"{folder}/{name}" not in current for name in EARLIER)
        assert contents(folder) == old | {name: new[name] for name in CSVS}
    assert "Out of date" not in publish(study(3), folder, ON).console
    assert contents(folder) == new


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fault", [KeyboardInterrupt, Killed])
def test_an_interruption_at_any_rename_leaves_a_report_and_the_next_one_mends_it(
    fault, quick_report, tmp_path, monkeypatch
):
    old, new, rename = fresh(2, tmp_path), fresh(3, tmp_path), os.replace
    for step in itertools.count():
        folder, renames = shutil.copytree(tmp_path / "fresh-2", tmp_path / str(step)), itertools.count()

        def failing(*paths, step=step, renames=renames):
            if next(renames) == step:
                raise fault
            rename(*paths)

        with monkeypatch.context() as patch, contextlib.suppress(fault):
            patch.setattr(os, "replace", failing)
            publish(study(3), folder, ON)
            break
        found = contents(folder)
        if fault is KeyboardInterrupt:
            assert found == old or new.items() <= found.items()
        assert all(found[name] in (old[name], new[name]) for name in old.keys() & new.keys())
        publish(study(2 + step % 2), folder, ON)
        assert contents(folder) == (old, new)[step % 2]
    assert step > 10


def test_an_interruption_while_drawing_changes_nothing(original, folder, monkeypatch):
    def render(analysis, *_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bench.report.render.render", render)
    with pytest.raises(KeyboardInterrupt):
        publish(study(2), folder, ON)
    assert contents(folder) == contents(original)


def test_other_files_replace_only_what_is_known_to_be_ours(tmp_path):
    put(tmp_path, {"config.yaml": b"earlier", "replays/a.csv": b"same", "replays/a.svg": b"restyled"})
    files = {"config.yaml": b"later", "replays/a.csv": b"same", "replays/a.svg": b"drawn"}
    [said] = manifest.write_files(tmp_path, files, ours=[b"earlier"])
    assert said.endswith("edited/replays/a.svg")
    assert contents(tmp_path) == files | {"edited/replays/a.svg": b"restyled"}


def test_the_key_follows_the_runs_the_plan_and_the_settings(results):
    slower = results.runs.assign(wall_seconds=results.runs["wall_seconds"] * 2)
    keys = [
        manifest.key_of(results, ON),
        manifest.key_of(results, replace(ON, target=5.0)),
        manifest.key_of(replace(results, runs=slower), ON),
        manifest.key_of(replace(results, runs=results.runs.head(3)), ON),
        manifest.key_of(replace(results, plan=replace(results.plan, notes=("A caveat.",))), ON),
    ]
    assert len(set(keys)) == len(keys)
    assert manifest.key_of(DEGENERATE["nothing solved"](), ON) == keys[0]
