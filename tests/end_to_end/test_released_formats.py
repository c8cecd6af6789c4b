"""Files that earlier releases wrote still open, whole. tests/released has the samples."""

import csv
import json
import re
import shutil

import pytest
from pytest import approx

from conftest import ROOT

SAMPLES = ROOT / "tests/released/0.1.0"


@pytest.fixture(autouse=True)
def samples(verbena):
    shutil.copytree(SAMPLES, verbena.folder, dirs_exist_ok=True)


def fields(value, path=""):
    """The path and JSON type of every field. A list's elements share their paths."""
    if isinstance(value, dict):
        return {field for key in value for field in fields(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")} | {(path, "list")}
    return {(path, "text" if isinstance(value, str) else "number")}


def table(folder):
    with open(folder / "sweep/sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name, entries", [("opensm", 131), ("rping", 749)])
def test_a_recording_replays_to_its_end(verbena, name, entries):
    said = verbena("replay", f"{name}.vrec").stdout
    assert re.search(rf"Replayed {entries} entries to .* the end of the recording", said), said


def test_results_only_gain_fields(verbena):
    stored = json.loads((SAMPLES / "results.json").read_text())
    fresh = verbena.run("scenario.toml")
    assert fresh["format"] == stored["format"] == 1
    assert fields(stored) <= fields(fresh)
    assert fresh["flows"]["incast"]["goodput_gbps"] == approx(
        stored["flows"]["incast"]["goodput_gbps"], rel=0.01)


def test_a_sweep_folder_gives_its_table_again(verbena):
    (verbena.folder / "sweep/sweep.csv").unlink()
    verbena("sweep", "scenario.toml", "--vary", "fabric.mtu=512,2048", "--seeds", 2, "--gather")
    stored = table(SAMPLES)
    rows = table(verbena.folder)
    assert [{column: row[column] for column in stored[0]} for row in rows] == stored


def test_a_sweep_folder_is_neither_reused_nor_spoilt(verbena):
    line = ["sweep", "scenario.toml", "--vary", "fabric.mtu=512,2048", "--seeds", 2]
    runs = {path: path.read_bytes() for path in verbena.folder.glob("sweep/runs/*/*")}
    scenario = (verbena.folder / "scenario.toml").read_text()
    verbena.write("scenario.toml", scenario + "\n")
    assert "is left as it is" in verbena(*line, "--gather", status=2).stderr
    assert table(verbena.folder) == table(SAMPLES)
    verbena.write("scenario.toml", scenario)
    assert "4 runs to do" in verbena(*line).stdout
    assert runs and all(path.read_bytes() == content for path, content in runs.items())
