"""Real `train` processes that are killed, interrupted or out of disk space at chosen calls."""

import shutil
import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_equal

import factfill
from factfill import FactfillError
from factfill.storage.model_directory import read_groups
from factfill.storage.review_labels import LABEL_FILE, Label, ReviewLabelStore

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

TRAINING_OPTIONS = {"plan": "short", "dim": 8, "epochs": 6, "threads": 1}
PROGRAM_TEMPLATE = """
import itertools, resource, signal
from factfill import cli
from factfill.api import training
from factfill.embeddings.models.base import EmbeddingModel
from factfill.embeddings.training import run
from factfill.pipeline.second_stage import SecondStage
from factfill.storage import checkpoints, model_directory

def inject_fault(owner, name, call_number, fault):
    counter, function = itertools.count(1), getattr(owner, name)
    def call_with_fault(*args, **kwargs):
        if next(counter) == call_number:
            fault()
        return function(*args, **kwargs)
    setattr(owner, name, call_with_fault)

def send_sigkill(): signal.raise_signal(signal.SIGKILL)
def send_sigint(): signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
checkpoints._MAX_WRITE_TIME_FRACTION = float("inf")
run._INTERRUPT_TIMEOUT_SECONDS = 600
{}
cli.main()
"""


def read_parameters(directory):
    return read_groups(directory).groups["embedding"]


def snapshot_files(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture(scope="module")
def expected_parameters(geography_splits, tmp_path_factory):
    directory = tmp_path_factory.mktemp("uninterrupted")
    factfill.train(geography_splits.train_file, out=directory, **TRAINING_OPTIONS)
    return read_parameters(directory)


@pytest.fixture
def model_directory(geography_splits, geography_model, tmp_path):
    return shutil.copytree(geography_splits.model_directory, tmp_path / "m")


@pytest.fixture
def run_training(geography_splits, model_directory):
    def run_training(setup_code=""):
        program = PROGRAM_TEMPLATE.format(setup_code)
        options = [f"--{name}={value}" for name, value in TRAINING_OPTIONS.items()]
        arguments = ["train", geography_splits.train_file, "--out", model_directory, *options]
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run_training


def test_train_resumes_after_fault_in_each_stage(
    run_training, model_directory, expected_parameters
):
    previous_parameters = read_parameters(model_directory)
    store, triple = ReviewLabelStore(model_directory), ("Peru", "borders", "Chad")
    store.put_label(Label(triple, False, "question"))
    store.withdraw_labels(triple, None)  # so that training has the same facts
    label_file = model_directory / LABEL_FILE
    label_bytes = label_file.read_bytes()
    killed = -signal.SIGKILL
    for fault, exit_status, message in [
        (
            "EmbeddingModel, 'update_average', 2, send_sigint",
            130,
            "interrupted; run the same command again",
        ),
        ("model_directory, '_sync_directories', 3, send_sigkill", killed, "after epoch 2"),
        ("SecondStage, '_fit_triple_classifier', 1, send_sigkill", killed, "after epoch 3"),
        ("model_directory, '_sync_directories', 1, send_sigkill", killed, "already trained"),
    ]:
        process = run_training(f"inject_fault({fault})")
        assert process.returncode == exit_status, process.stderr
        assert message in process.stderr
        assert "Traceback" not in process.stderr
        assert_equal(read_parameters(model_directory), previous_parameters)
    assert run_training().returncode == 0
    assert_equal(read_parameters(model_directory), expected_parameters)
    assert [path.name[:5] for path in model_directory.iterdir() if path.is_dir()] == ["data-"]
    assert label_file.read_bytes() == label_bytes


@pytest.mark.usefixtures("expected_parameters")  # caches the kernels before the limit applies
def test_full_disk_preserves_previous_model(run_training, model_directory):
    """A file size limit makes writes fail midway, as a full disk does."""
    previous_parameters = read_parameters(model_directory)
    previous_paths = sorted(model_directory.rglob("*"))
    process = run_training("resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))")
    assert process.returncode == 2
    assert process.stderr.count("warning: cannot write a checkpoint") == 1
    assert process.stderr.endswith("any model that was there is unchanged\n")
    assert_equal(read_parameters(model_directory), previous_parameters)
    assert sorted(model_directory.rglob("*")) == previous_paths


@pytest.mark.parametrize(
    "fault_code",
    [
        "class Finalizer:\n def __del__(self): send_sigint()\nfault = Finalizer",
        "def fault():\n try: send_sigint()\n except KeyboardInterrupt: pass\n raise ImportError",
    ],
    ids=["suppressed", "converted"],
)
def test_sigint_exits_when_library_hides_keyboard_interrupt(run_training, fault_code):
    process = run_training(f"{fault_code}\ninject_fault(training, 'read_input', 1, fault)")
    assert (process.returncode, process.stderr) == (130, "interrupted\n")


def test_divergence_preserves_previous_model(geography_splits, model_directory):
    previous_files = snapshot_files(model_directory)
    with pytest.raises(FactfillError, match="lower `learning_rate`"):
        factfill.train(
            geography_splits.train_file, out=model_directory, learning_rate=1e30, **TRAINING_OPTIONS
        )
    assert snapshot_files(model_directory) == previous_files
