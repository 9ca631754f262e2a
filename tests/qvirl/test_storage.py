import errno
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from qvirl import InputError, storage
from qvirl.storage import load_model, migration, save_model, storable

FORMATS = Path(__file__).parents[1] / "formats"


@storable("test_spread")
@dataclass(frozen=True)
class Spread:
    variance: np.ndarray


@migration("test_spread", before=4)
@migration("test_width", before=5)
def _from_sd(sd):
    return Spread(sd**2)


@pytest.mark.parametrize(
    ("version", "name", "field", "variance"),
    [(3, "test_spread", "sd", 9), (4, "test_width", "sd", 9), (4, "test_spread", "variance", 3)],
)
def test_old_parts_are_migrated(tmp_path, version, name, field, variance):
    save_model(np.array(3.0), tmp_path)
    part = {"type": name, "fields": {field: {"array": "model"}}}
    (tmp_path / "model.json").write_text(json.dumps({"format_version": version, "model": [part]}))
    assert load_model(tmp_path) == (Spread(variance),)


def test_a_fresh_process_opens_the_models_of_every_package(tmp_path):
    folders = sorted(path.parent for path in FORMATS.rglob("model.json"))
    save_model(load_model(FORMATS / "version_3_avril/model"), tmp_path)
    program = "import qvirl, sys\nfor each in sys.argv[1:]: print(type(qvirl.load(each)).__name__)"
    command = [sys.executable, "-c", program, tmp_path, *folders]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert len(done.stdout.split()) == 1 + len(folders) > 30, done.stderr


def test_an_unknown_part_is_never_imported(tmp_path):
    save_model(Spread(np.ones(1)), tmp_path)
    path = tmp_path / "model.json"
    path.write_text(path.read_text().replace("test_spread", "this.s"))
    with pytest.raises(InputError, match=r"unknown part, 'this\.s'.*--import"):
        load_model(tmp_path)
    assert "this" not in sys.modules


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_save_that_stops_anywhere_leaves_one_whole_model(tmp_path, monkeypatch, step):
    real, seen = getattr(os, step), []
    for allowed in range(4):
        save_model((0, np.array(0)), tmp_path)
        calls = count()

        def failing(*arguments, calls=calls, allowed=allowed):
            if next(calls) >= allowed:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        with monkeypatch.context() as patch, suppress(OSError):
            patch.setattr(os, step, failing)
            save_model((1, np.array(1)), tmp_path)
        seen.append(load_model(tmp_path))
    assert seen == [(0, 0), (0, 0), (1, 1), (1, 1)]
    assert sorted(os.listdir(tmp_path)) == [storage.ARRAYS_FILE, storage.STRUCTURE_FILE]  # noqa: PTH208


def test_another_models_arrays_are_refused(tmp_path):
    save_model(np.zeros(2), tmp_path / "a")
    save_model(np.ones(2), tmp_path / "b")
    (tmp_path / "b/arrays.safetensors").replace(tmp_path / "a/arrays.safetensors")
    with pytest.raises(InputError, match="belongs to another model"):
        load_model(tmp_path / "a")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    save_model(np.array(7), "~/x")
    assert load_model("~/x") == load_model(tmp_path / "home/x") == 7
    assert not (tmp_path / "~").exists()


def test_what_cannot_be_saved_is_named_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match=r"model\.variance cannot be saved: a function"):
        save_model(Spread(lambda: 1), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_file_of_arrays_carries_its_version(tmp_path):
    path, transposed = tmp_path / "new/state.safetensors", np.arange(6).reshape(2, 3).T
    storage.save_arrays({"a": transposed}, path, 2)
    np.testing.assert_array_equal(storage.load_arrays(path, 2)["a"], transposed)
    with pytest.raises(InputError, match="has format 2, and this qvirl reads 1"):
        storage.load_arrays(path, 1)
    safetensors.numpy.save_file({"a": np.ones(1)}, path)  # As chains were once saved.
    assert storage.load_arrays(path, 1) == {"a": 1}
