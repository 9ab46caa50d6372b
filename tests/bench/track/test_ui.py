"""`mlpbench ui`, as a process and in a real browser."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import pytest

from bench.errors import BadInput
from bench.track import view
from bench.track.ui import serve
from tests.bench import made_up
from tests.bench.track.studies import runs_of, store_of, track

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Ui:
    def __init__(self, runs_dir, port):
        self.runs_dir = runs_dir
        command = [sys.executable, "-m", "bench", "ui", f"runs_dir={runs_dir}", "--port", str(port)]
        self.process = subprocess.Popen(
            command,
            cwd=runs_dir,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
        )
        self.said = ""
        while "http://" not in (line := self.process.stdout.readline()):
            assert line, self.said
            self.said += line
        self.link = line.strip()
        self.server = self.link.partition("/#")[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def test_an_empty_folder_and_a_busy_port_are_handled_and_ctrl_c_leaves_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, Ui(tmp_path, port := busy.getsockname()[1]) as ui:
        assert f"Port {port} is not free" in ui.said and "no study" in ui.said
        assert urlsplit(ui.link).hostname == "127.0.0.1" and urlsplit(ui.link).port != port
        track(store_of(tmp_path, made_up.results(2, restarts=2)))
        assert len(runs_of(ui.server, "run")) == 4
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(ui.server, headers={"Host": "elsewhere.invalid"}))
        ui.process.send_signal(signal.SIGINT)
        assert ui.process.wait(30) == 130
        assert "Traceback" not in ui.process.stdout.read()
        with pytest.raises(ProcessLookupError):
            os.killpg(ui.process.pid, 0)


def test_an_unknown_study_is_refused_with_the_known_ones(tmp_path):
    store_of(tmp_path, made_up.results(1, restarts=1))
    with pytest.raises(BadInput, match=r"no study named made_pu.*made_up"):
        serve(tmp_path, "made_pu", None, 0)
    assert not (tmp_path / "mlflow.db").exists()


def test_the_view_shows_what_makes_rows_incomparable():
    def columns(*studies):
        saved, _ = view.tags(
            [made_up.results(1, restarts=1, **each).plan for each in studies], "made_up", None
        ).values()
        return [column for column in json.loads(saved)["selectedColumns"] if not column.startswith("metrics")]

    assert columns({}, {}) == []
    assert columns({"arenas": 2}) == ["tags.`arena`"]
    assert columns({}, {"target": 5.0}) == ["params.`stop.target`"]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium")
def test_with_5000_runs_the_link_shows_configurations_and_two_of_them_draw_their_curves(tmp_path):
    from playwright.sync_api import expect, sync_playwright

    runs_dir = tmp_path / "år 100%20?"
    track(store_of(runs_dir, made_up.results(50, restarts=100)))
    parents = sorted(runs_of(runs_dir, "configuration"), key=lambda run: run.data.metrics.get("ert_iterations", 1e99))
    expect.set_options(timeout=60_000)
    with Ui(runs_dir, 0) as ui, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(60_000)
        elsewhere = []
        page.route(lambda url: not url.startswith(ui.server), lambda route: elsewhere.append(route) or route.abort())
        page.goto(ui.link)
        expect(page.get_by_text("50 matching runs")).to_be_visible()
        for index in (0, 1):
            row, metrics = page.locator(f".ag-row[row-index='{index}']"), parents[index].data.metrics
            expect(row.get_by_text(parents[index].info.run_name, exact=True)).to_be_visible()
            for name in ("reached", "median_iterations", "ert_iterations", "ert_seconds"):
                cell = row.locator(f"[col-id='metrics.`{name}`']")
                expect(cell).to_be_in_viewport()
                assert float(cell.inner_text()) == pytest.approx(metrics[name])
            row.get_by_role("checkbox").first.click()

        page.get_by_role("button", name="Compare").click()
        page.get_by_role("link", name="median_curve").click()
        for parent in parents[:2]:
            expect(page.get_by_text(f"{parent.info.run_name} (median_curve)", exact=True)).to_be_visible()
        page.wait_for_function(
            "new Set([...document.querySelectorAll('path.js-line')].map(line => line.getAttribute('d'))"
            ".filter(path => path.split('L').length > 5)).size == 2"
        )

        [report] = runs_of(runs_dir, "report")
        page.goto(f"{ui.server}/#/experiments/1/runs/{report.info.run_id}/artifacts/summary.csv")
        expect(page.get_by_role("cell", name="cosine_momentum", exact=True).first).to_be_visible()
        assert elsewhere == []
