"""Chunks from disk and partitions on a cluster. Small limits stand in for large data."""

import json
import os
import signal

import dask.array
import distributed
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV

from steepest import MLPClassifier, MLPRegressor, TabularClassifier
from steepest.training import dataset
from steepest.training.chunks import ChunkSource
from steepest.training.state import Recipe, State

X, Y = make_blobs(
    12_000, 8, centers=6, cluster_std=4, shuffle=False, random_state=0
)  # Sorted by class.
X = 100 * X + 5000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(dataset, "LARGE_BYTES", 1000)
    monkeypatch.setattr(dataset, "CHUNK_BYTES", 96_000)
    monkeypatch.setattr("steepest.tables.source.HEAD_BYTES", 50_000)
    monkeypatch.setattr("steepest.tables.formats.parquet._BATCH_CELLS", 9000)
    monkeypatch.setattr("steepest.tables.formats.lines.LONGEST_ROW", 100_000)
    monkeypatch.setattr("steepest.tabular.learning.long_tables._SAMPLE_ROWS", 3000)


@pytest.fixture
def mapped(tmp_path):
    np.save(tmp_path / "X.npy", X)
    return np.load(tmp_path / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("shuffle", [True, False])
def test_an_epoch_visits_once_each_row_that_is_not_held_out(shuffle):
    class Read:
        def __init__(self, rows):
            self.targets = rows[:, 0]

    data = dataset.Dataset(np.arange(10_007.0)[:, None], large=True)
    source = ChunkSource(data, Read, held_fraction=0.1)
    recipe = Recipe(None, None, 10, 0, 1, shuffle=shuffle)
    chunks = [
        read.targets[order[0]]
        for read, order in source.visit(State(np.random.RandomState(0)), recipe, 1)
    ]
    assert max(map(len, chunks)) <= data.chunk_rows and sum(map(len, chunks)) == source.rows
    assert sorted(np.concatenate([*chunks, data.read(source.held_out)[0][:, 0]])) == list(
        range(10_007)
    )


@pytest.mark.parametrize("options", [{}, {"early_stopping": True, "class_weight": "balanced"}])
def test_a_sorted_map_trains_as_well_as_rows_in_memory(options, mapped):
    chunked, whole = (
        MLPClassifier(max_iter=3, random_state=0, **options).fit(rows, Y) for rows in (mapped, X)
    )
    assert chunked.score(X, Y) > whole.score(X, Y) - 0.005
    assert_array_equal(chunked.predict_proba(mapped), chunked.predict_proba(X))


def test_lbfgs_on_chunks_matches_memory(mapped):
    weights = np.r_[np.zeros(2000), np.linspace(1, 2, 10_000)]
    chunked, whole = (
        MLPRegressor(solver="lbfgs", alpha=9, max_iter=8, random_state=0).fit(rows, Y, weights)
        for rows in (mapped, X)
    )
    assert_allclose(chunked.loss_curve_, whole.loss_curve_, rtol=1e-8)


def test_a_copy_on_write_map_keeps_its_edits(mapped):
    edited = np.load(mapped.filename, mmap_mode="c")
    edited[:, 0] = 7
    MLPClassifier(max_iter=1).fit(edited, Y)
    assert (edited[:, 0] == 7).all()


def test_a_tabular_model_takes_a_map(mapped):
    model = TabularClassifier(max_iter=3, random_state=0).fit(mapped, Y)
    assert model.score(mapped, Y) > 0.9 and len(model.oof_prediction_) < 2500


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_command_streams_a_sorted_file(name, run):
    table = pd.DataFrame(X.round(1), columns=list("abcdefgh")).assign(
        kind=np.array(list("uvwxyz"))[Y]
    )
    table.to_csv(name, index=False) if name.endswith("csv") else table.to_parquet(name)
    assert (
        "12,000 rows" in run("train", name, "-o", "m", "--epochs", 4, "--report", "r.html").stdout
    )
    in_memory = MLPClassifier(max_iter=20, random_state=0).fit(X, Y).score(X, Y)
    assert json.loads(run("evaluate", "m", name, "--json").stdout)["accuracy"] > in_memory - 0.01
    run("predict", "m", name, "-o", "p.csv", "--keep", "a")
    assert pd.read_csv("p.csv")["a"].tolist() == table["a"].tolist()


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def on_dask():
    return dask.array.from_array(X, chunks=(2500, 3)), dask.array.from_array(Y, chunks=4000)


@pytest.mark.slow
def test_lbfgs_on_dask_matches_the_local_result_though_a_worker_is_killed(client, monkeypatch):
    def kill_a_worker(epoch):
        if epoch.number == 3:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    gathered, take = [], dataset.take
    monkeypatch.setattr(
        dataset, "take", lambda *given: gathered.append(take(*given)) or gathered[-1]
    )
    model = MLPClassifier(solver="lbfgs", max_iter=6, random_state=0)
    curve = model.fit(*(part.persist() for part in on_dask()), callback=kill_a_worker).loss_curve_
    predictions = model.predict(on_dask()[0])
    assert isinstance(predictions, dask.array.Array) and max(map(len, gathered)) <= 2
    assert_array_equal(predictions.compute(), model.predict(X))
    assert_allclose(model.predict_proba(on_dask()[0]).compute(), model.predict_proba(X))
    assert_allclose(curve, model.fit(X, Y).loss_curve_, rtol=1e-8)


def test_without_a_cluster_mini_batches_stream_from_dask():
    with dask.config.set(scheduler="sync"):
        assert MLPClassifier(max_iter=3, random_state=0).fit(*on_dask()).score(X, Y) > 0.9


def test_workers_train_on_sorted_partitions_that_the_client_never_sees(client, monkeypatch):
    gathered, take = [], dataset.take
    monkeypatch.setattr(
        dataset, "take", lambda *given: gathered.append(take(*given)) or gathered[-1]
    )
    client.wait_for_workers(2)
    options = {"max_iter": 4, "early_stopping": True, "random_state": 0}
    labels = np.array(list("uvwxyz"), object)[Y]
    spread = MLPClassifier(**options).fit(on_dask()[0], pd.Series(labels), 1 + Y % 2 / 10)
    assert spread.score(X, labels) > MLPClassifier(**options).fit(X, Y).score(X, Y) - 0.005
    assert 0 < max(map(len, gathered)) <= 1200 and len(spread.validation_loss_curve_) == 4
    assert spread.t_ == 4 * (len(X) - max(map(len, gathered)))


@pytest.mark.slow
def test_a_fit_on_workers_has_the_same_bits_after_a_killed_worker_and_a_checkpoint(
    client, tmp_path, monkeypatch
):
    def trouble(epoch):
        if epoch.number == 1:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        if epoch.number == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("steepest.training.checkpoint._LEAST_SECONDS", 0)
    monkeypatch.setattr("steepest.training.checkpoint._WAIT_PER_SECOND_SAVING", 0)
    monkeypatch.setattr("steepest.training.cluster._BLOCK_BYTES", 200_000)
    client.wait_for_workers(2)
    model = MLPRegressor(max_iter=4, dropout=0.1, learning_rate="cosine", random_state=0)
    whole = model.fit(*on_dask()).predict(X)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*on_dask(), callback=trouble, checkpoint=tmp_path / "c")
    assert_array_equal(model.fit(*on_dask(), checkpoint=tmp_path / "c").predict(X), whole)


def test_joblibs_map_of_an_array_trains_as_the_array_does():
    def predictions(rows):
        dataset.LARGE_BYTES = 1000
        model = MLPRegressor(max_iter=2, early_stopping=True, random_state=0)
        return type(rows), model.fit(rows, Y).predict(rows)

    with joblib.parallel_config(backend="loky", max_nbytes=1000):
        ((kind, in_worker),) = joblib.Parallel(2)([joblib.delayed(predictions)(X)])
    assert kind is np.memmap
    assert_array_equal(in_worker, predictions(X)[1])


def test_members_and_searches_spread_through_joblib(client):
    client.wait_for_workers(2)
    rows, labels = X[::20], Y[::20]
    tabular = TabularClassifier(max_iter=3, random_state=0)
    search = GridSearchCV(
        MLPClassifier(max_iter=5, random_state=0), {"alpha": [0, 1]}, cv=2, n_jobs=-1
    )
    with joblib.parallel_config(backend="dask"), distributed.get_task_stream() as tasks:
        spread = tabular.fit(rows, labels).predict_proba(rows), search.fit(rows, labels).best_score_
    assert any("train" in str(task["key"]) for task in tasks.data)
    assert_array_equal(spread[0], tabular.fit(rows, labels).predict_proba(rows))
    assert spread[1] == search.set_params(n_jobs=1).fit(rows, labels).best_score_


def test_a_map_takes_a_column_of_labels_and_one_weight_for_all(mapped):
    model = MLPClassifier(max_iter=1).fit(mapped, Y[:, None] > 2, 2.0)
    assert model.classes_.tolist() == [False, True] and model.predict(mapped).shape == (12_000,)
