"""Threads, processes, limits, odd installs, and input that compiled code must never see."""

import multiprocessing
import os
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse
from conftest import python
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_allclose, assert_array_equal

import steepest
from steepest import MLPClassifier, Network
from steepest.engine.surveys import survey
from steepest.support.threads import permitted_threads

rng = np.random.RandomState(0)
X = rng.randn(1500, 70) * (rng.rand(1500, 70) < 0.2) * 30
Y = X[:, :3].argmax(1)


def model(**options):
    return MLPClassifier(max_iter=3, dropout=0.1, random_state=0, **options)


def probabilities(rows=X, **options):
    return model(**options).fit(rows, Y).predict_proba(rows)


@pytest.mark.slow
def test_threads_and_workers_agree(all_threads):
    fitted, expected = model().fit(X, Y), probabilities(n_jobs=1)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda rows: probabilities(rows, n_jobs=2), [X] * 2))
        results += pool.map(fitted.predict_proba, [X] * 20)
        results.append(np.vstack(list(pool.map(fitted.predict_proba, X[:, None]))))
    workers = joblib.Parallel(2, max_nbytes=100)
    results += workers(joblib.delayed(f)(X) for f in (probabilities, fitted.predict_proba))
    for result in results:
        assert_array_equal(result, expected)
    assert workers([joblib.delayed(permitted_threads)(None)]) == [max(1, joblib.cpu_count() // 2)]


def probabilities_and_most_threads(_):
    counts = []
    fitted = model(n_jobs=2).fit(X, Y, callback=lambda _: counts.append(threading.active_count()))
    return fitted.predict_proba(X), max(counts)


def test_a_fork_starts_helpers_of_its_own_after_its_parent_has_had_some(all_threads):
    alone = threading.active_count()
    expected, threads = probabilities_and_most_threads(None)
    assert (threads, threading.active_count()) == (alone + 1, alone)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result, threads = pool.apply_async(probabilities_and_most_threads, [None]).get(60)
    assert threads == 2
    assert_array_equal(result, expected)


def test_limits_on_threads(two_cores, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [permitted_threads(n) for n in (None, -1, -2, -99, 3, 99)] == [8, 8, 7, 1, 3, 8]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [permitted_threads(n) for n in (None, -1, 3)] == [2, 2, 3]


def test_the_layout_of_the_input_does_not_matter_and_is_not_changed():
    frozen, unaligned = X.copy(), np.zeros(X.nbytes + 1, np.uint8)[1:].view(float).reshape(X.shape)
    frozen.flags.writeable, unaligned[:] = False, X
    for rows in (frozen, unaligned, np.asfortranarray(X), X.repeat(2, 1)[:, ::2], X.astype(">f8")):
        assert_array_equal(probabilities(rows), probabilities())
        assert_array_equal(rows, X)
    tidy = scipy.sparse.csr_array(X)
    order = np.lexsort((-tidy.indices, tidy.tocoo().row)).repeat(2)
    untidy = scipy.sparse.csr_array(
        (tidy.data[order] / 2, tidy.indices[order], 2 * tidy.indptr), X.shape
    )
    before = pickle.dumps((untidy.data, untidy.indices, untidy.indptr))
    for rows in (untidy, tidy.tocsc(), tidy.tocoo(), scipy.sparse.lil_matrix(X)):
        assert_array_equal(probabilities(rows), probabilities(tidy))
    assert pickle.dumps((untidy.data, untidy.indices, untidy.indptr)) == before
    assert_allclose(probabilities(tidy), probabilities(), atol=1e-12)


SMALL = X[:9, :4] + 1
FITTED = MLPClassifier(3, max_iter=1).fit(SMALL, Y[:9])


@given(
    array_shapes(min_dims=0, max_dims=3, min_side=0).filter(
        lambda shape: shape[1:] != (4,) or not shape[0]
    )
)
def test_rows_of_any_other_shape_are_refused(shape):
    for method in (
        FITTED.predict,
        FITTED.input_gradient,
        lambda rows: FITTED.partial_fit(rows, Y[:9]),
    ):
        with pytest.raises(ValueError):
            method(np.ones(shape))


@given(
    form=st.sampled_from(["csr", "csc", "coo"]),
    pointers=st.booleans(),
    place=st.integers(1, 3),
    value=st.integers(-(2**31), -1) | st.integers(100, 2**31 - 1),
)
def test_malformed_sparse_indices_are_refused(form, pointers, place, value):
    rows = scipy.sparse.csr_array(SMALL).asformat(form)
    arrays = rows.coords if form == "coo" else (rows.indices, rows.indptr)
    arrays[pointers][place] = value
    for method in (FITTED.predict, lambda rows: MLPClassifier().fit(rows, Y[:9])):
        with pytest.raises(ValueError, match="malformed"):
            method(rows)


@given(st.sampled_from(["coefs_", "intercepts_"]), array_shapes(min_dims=0, max_dims=3, min_side=0))
def test_misshapen_edits_are_refused(name, shape):
    edited = pickle.loads(pickle.dumps(FITTED))
    array = np.full(shape, np.nan if shape == getattr(edited, name)[0].shape else 1)
    with pytest.raises(ValueError, match=name):
        getattr(edited, name)[0] = array
        edited.predict(SMALL)


FIRST_RUN = """
import numpy as np, steepest
X = np.random.RandomState(0).randn(300, 21).astype("float32")
print(steepest.MLPClassifier((37, 9), max_iter=3, random_state=0).fit(X, X[:, :3].argmax(1)).loss_)
"""


@pytest.mark.slow
def test_two_first_runs_at_once_on_a_generic_processor_then_a_cached_one(tmp_path):
    def first_run(_):
        return python(FIRST_RUN, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(2) as pool:
        runs = [*pool.map(first_run, range(2)), first_run(2)]
    assert [run.stderr.count("compiling") for run in runs] == [1, 1, 0]
    expected = float(python(FIRST_RUN).stdout)
    assert [float(run.stdout) for run in runs] == [pytest.approx(expected, rel=1e-5)] * 3


def test_loading_compiled_code_imports_no_compiler_and_leaves_numba_working():
    code = """
import sys, numba, numpy as np, steepest
steepest.Network([3, 4, 2]).gradient(np.eye(3), [0, 1, 1])
print("numba.np.arraymath" in sys.modules, numba.njit(lambda n: np.ones(n).sum())(3))
"""
    Network([3, 4, 2]).gradient(np.eye(3), [0, 1, 1])  # So that it is in the cache.
    assert python(code).stdout == "False 3.0\n"


STALE = """
import numpy as np, steepest.engine, steepest.added
print(steepest.engine.shuffling._settle(np.dtype(int)).__qualname__)
print(steepest.added.constant(np.dtype(int))())
"""


@pytest.mark.slow
def test_no_edit_anywhere_in_the_package_leaves_stale_compiled_code(tmp_path):
    copy = tmp_path / "steepest"
    shutil.copytree(Path(steepest.__file__).parent, copy, ignore=shutil.ignore_patterns("*.nb?"))
    (copy / "added.py").write_text(
        "from .engine import entry_point\nfrom .support.number import NUMBER\n"
        "constant = entry_point(lambda: NUMBER)\n"
    )
    (copy / "support/number.py").write_text("NUMBER = 1")
    first_name, first = python(STALE, PYTHONPATH=str(tmp_path)).stdout.split()
    (copy / "support/number.py").write_text("NUMBER = 22")
    name, second = python(STALE, PYTHONPATH=str(tmp_path)).stdout.split()
    assert (first, second, name) == ("1", "22", first_name)
    with open(copy / "engine/rules/losses.py", "a") as deep_file:
        deep_file.write("# An edit.")
    assert python(STALE, PYTHONPATH=str(tmp_path)).stdout.split()[0] != first_name


def test_with_nowhere_to_write_it_compiles_in_memory():
    # Permissions do not bind root, so the refusal comes from the call that Numba probes with.
    refuse = (
        "import tempfile\ndef no(*_, **__): raise PermissionError\ntempfile.TemporaryFile = no\n"
    )
    survey = "import numpy, steepest.engine.surveys as s; print(s.survey(numpy.eye(4)).mean.sum())"
    result = python(refuse + survey, HOME=os.devnull)
    assert result.stdout == "1.0\n" and "compiling" in result.stderr


def test_a_layer_too_wide_for_a_batch_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("steepest.support.memory.total_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match=r"A batch of 200 rows .* needs \d+.\d GB"):
        MLPClassifier(10**6).fit(X[:, :1], Y > 0)


def test_a_sparse_survey_in_parts_matches_the_dense_one(monkeypatch):
    monkeypatch.setattr("steepest.engine.surveys._PART_ENTRIES", 8000)
    weights = np.r_[np.zeros(300), rng.rand(1200)]
    for sparse, dense in zip(
        survey(scipy.sparse.csr_array(X), weights), survey(X, weights), strict=True
    ):
        assert_allclose(sparse, dense, atol=1e-10)
