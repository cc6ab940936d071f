"""Studies on a Dask scheduler and worker processes of our own, on loopback."""

import json
import os
import runpy
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, Reschedule
from filelock import FileLock

import dementia.settings
from rbafe.core.config.loading import validate_settings
from rbafe.core.runs.folder import read_record
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows.studies import cluster, running, worker, worker_process
from rbafe.core.workflows.studies.plan import StudyRequest, plan_study
from rbafe.core.workflows.studies.report import write_study_report
from rbafe.settings import SPEC
from tests.core.test_runs import TINY

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SETTINGS = {**TINY, "dataset": "demo", "linear_share": 0, "repeats": 2, "epochs": 4, "patience": 4}


def planned(folder, spec=SPEC, **settings):
    order = StudyRequest(
        package=spec.name,
        name="ablation",
        options={},
        settings=settings or SETTINGS,
        folder=folder,
    )
    return order, plan_study(spec, order.study(), validate_settings(spec, order.settings), folder, overwrite=False)


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A worker's first task, of a study that reads transcripts."""
    settings = {"dataset": "demo", "text_encoder": "random"}
    order, runs = planned(tmp_path_factory.mktemp("study"), dementia.settings.SPEC, **settings)
    order.marker.touch()
    return SimpleNamespace(order=order, run=runs[0], task=(order.model_dump_json(), 0, runs[0].stamp))


def test_a_worker_reads_the_transcripts_for_itself(study, monkeypatch):
    made = []
    monkeypatch.setattr(running, "run_arm", lambda _, run, inputs: made.append(run))
    assert worker_process.answer(*study.task) is None
    assert made[0].job.texts == study.run.job.texts
    assert not any(text in str(study.task) for text in made[0].job.texts)


def test_a_worker_refuses_another_disk_or_other_data(study):
    elsewhere = study.order.model_copy(update={"token": "unseen"})
    assert "shared file system" in worker_process.answer(elsewhere.model_dump_json(), *study.task[1:])
    assert "other recordings" in worker_process.answer(*study.task[:2], "another stamp")


def test_a_fault_on_a_worker_keeps_its_words_on_the_disk(study, monkeypatch):
    def fail(_, run, inputs):
        raise RuntimeError(run.job.texts[0])

    monkeypatch.setattr(running, "run_arm", fail)
    details = study.order.folder / "error.txt"
    assert worker_process.answer(*study.task) == f"It raised RuntimeError; the details are in {details}."
    assert study.run.job.texts[0] in details.read_text()


def test_a_busy_worker_or_a_claimed_run_hands_the_task_back(study, monkeypatch):
    monkeypatch.setattr(worker, "RETRY_SECONDS", 0)
    study.run.folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.setattr(worker, "_ask", worker_process.answer)
    for lock in (worker._busy, FileLock(study.run.folder / worker_process.CLAIM)):
        with lock, pytest.raises(Reschedule):
            worker.work(*study.task)


def test_a_training_process_that_dies_is_reported(study, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "no-such-encoding")
    assert "ended with status 1" in worker.work(*study.task)


def test_a_training_process_does_not_outlive_its_worker(study, monkeypatch):
    parents = [7, 7, 1]
    monkeypatch.setattr(worker_process, "os", SimpleNamespace(getppid=lambda: parents.pop(0), _exit=sys.exit))
    with pytest.raises(SystemExit):
        worker_process._exit_when_unwanted(study.order, 7)
    assert not parents


def test_no_scheduler_or_no_dask_is_a_short_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "127.0.0.1", ""):
            with pytest.raises(InputError, match="Cannot reach"), cluster.connection(address):
                pass
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"rbafe\[cluster\]"), cluster.connection(""):
        pass


@pytest.fixture
def dask(tmp_path):
    """A scheduler, and a way to start workers. They run in a folder of their own."""
    (home := tmp_path / "dask").mkdir()
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(home), "PYTHONPATH": str(Path(__file__).parents[2])}
    del environment["TF_ENABLE_ONEDNN_OPTS"]  # A worker must set it for itself.
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=home, env=environment))
            stack.callback(process.kill)
            return process

        scheduler, file = start("scheduler", "--port", "0", "--scheduler-file", "s.json"), home / "s.json"
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        yield SimpleNamespace(
            address=address,
            scheduler=scheduler,
            add_worker=lambda: start("worker", address, "--no-nanny", "--nthreads", "2", "--memory-limit", "0"),
        )


@pytest.mark.integration
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX processes")
def test_a_study_survives_a_killed_worker_with_a_local_study_s_results(dask, tmp_path, monkeypatch, capsys):
    workers = [dask.add_worker() for _ in range(2)]
    with Client(dask.address) as client:
        client.wait_for_workers(2, timeout=600)
    options = ["--set", *(f"{key}={value}" for key, value in SETTINGS.items()), "--scheduler", dask.address]
    monkeypatch.setattr(sys, "argv", ["study", "ablation", *options, "--out", "far"])
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor() as pool:
        command = pool.submit(runpy.run_module, "rbafe.study", run_name="__main__")
        midway = "far/runs/*/.unfinished/state/1/checkpoint.npz"  # in its second seed
        checkpoint = wait_for(lambda: command.done() or next(tmp_path.glob(midway), None))
        assert checkpoint is not True, capsys.readouterr().err
        folder = checkpoint.parents[3]
        for each in workers:
            for process in psutil.Process(each.pid).children():
                if any(Path(file.path).parent == folder for file in process.open_files()):
                    each.kill()  # both, as when a machine is lost
                    process.kill()
                    each.wait()
        assert [each.poll() for each in workers].count(None) == 1
        assert not (folder / "metrics.json").exists()
        assert command.exception().code == 0, capsys.readouterr().err
    printed = capsys.readouterr().out
    (survivor,) = psutil.Process(next(each.pid for each in workers if each.poll() is None)).children()
    wait_for(lambda: survivor.status() == psutil.STATUS_ZOMBIE)  # It leaves with the study.

    order, runs = planned(tmp_path / "near")
    assert write_study_report(order.folder, order.study(), running.run_arms(order.study(), runs)) in printed
    for run in runs:
        far = tmp_path / "far" / "runs" / run.folder.name
        assert (far / "predictions.csv").read_text() == (run.folder / "predictions.csv").read_text()
        assert read_record(far)["folds"] == read_record(run.folder)["folds"]
    assert not [*(tmp_path / "far").rglob(".unfinished"), *(tmp_path / "far").glob(".cluster-*")]


@pytest.mark.integration
def test_another_version_and_a_lost_scheduler_are_short_errors(dask, tmp_path, monkeypatch):
    order, runs = planned(tmp_path / "study")
    only = dask.add_worker()
    monkeypatch.setattr(cluster, "__version__", "0.0")
    message = r"failed on the worker tcp://127\.0\.0\.1:\d+\. It has rbafe \S+, and this command is rbafe 0\.0"
    with pytest.raises(InputError, match=message), cluster.connection(dask.address) as client:
        cluster.run_on_cluster(client, order, runs)

    only.kill()
    order = order.model_copy(update={"token": "second"})
    with cluster.connection(dask.address) as client, ThreadPoolExecutor() as pool:
        waiting = pool.submit(cluster.run_on_cluster, client, order, runs)
        wait_for(lambda: "second" in client.run_on_scheduler(lambda dask_scheduler: str(dask_scheduler.tasks)))
        dask.scheduler.kill()
        with pytest.raises(InputError, match="scheduler went away"):
            waiting.result(timeout=600)
