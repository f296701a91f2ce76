"""Products in bfloat16. A processor that lacks the instructions runs their emulation."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from test_engine import problem

from steepest.engine import Objective, Optimiser, Reader, Shape, Workspace, examples
from steepest.engine.products.mixed import PANEL_COLUMNS, PANEL_DEPTH, Panels, multiply_mixed
from steepest.engine.products.tiles import Epilogue
from steepest.engine.vectors import entry_point, kernel, real

FLOAT32 = np.dtype("float32")
ROOM = 640
ADAM = Optimiser("adam", 0.9, 0.999)


@entry_point
def run_products(shape, left, left_transposed, right, right_transposed, panels, outs):
    cut_to_shape(shape, left, left_transposed, right, right_transposed, panels, outs)


@kernel
def cut_to_shape(shape, left, left_transposed, right, right_transposed, panels, outs):
    rows, depth, columns = (shape[axis] for axis in range(3))
    lefts = left[:rows, :depth], left_transposed[:depth, :rows].T
    rights = right[:depth, :columns], right_transposed[:columns, :depth].T
    for number, (a, b) in enumerate([(0, 0), (1, 0), (0, 1)]):
        out = outs[number, :rows, :columns]
        multiply_mixed(lefts[a], rights[b], out, out, Epilogue(real(-np.inf)), panels)


@given(
    rows=st.integers(1, 40),
    depth=st.integers(1, 70) | st.sampled_from([129, 257, 531]),
    columns=st.integers(1, 70) | st.sampled_from([130, 530]),
    filled=st.sampled_from([0.1, 1]),
)
def test_products_match_the_twin_to_the_bit(rows, depth, columns, filled):
    rng = np.random.default_rng(rows)
    left, right = np.full((2, ROOM, ROOM), np.nan, FLOAT32)  # Padding must reach no real sum.
    left[:rows, :depth] = rng.normal(size=(rows, depth)) * (rng.random((rows, depth)) < filled)
    right[:depth, :columns] = rng.normal(size=(depth, columns))
    assert max(PANEL_DEPTH, PANEL_COLUMNS) < ROOM
    panels, outs = Panels(*np.full((4, ROOM, ROOM), -1, np.int32)), np.zeros((3, 64, ROOM), FLOAT32)
    operands = left, left.T.copy(), right, right.T.copy()
    run_products(FLOAT32)(np.array([rows, depth, columns]), *operands, panels, outs)
    expected = naive.bfloat16_product(left[:rows, :depth], right[:depth, :columns])
    for out in outs:
        assert_array_equal(out[:rows, :columns], expected)


@pytest.fixture
def always_mixed(monkeypatch):
    monkeypatch.setattr("steepest.engine.vectors.host.BFLOAT16_IS_FASTER", True)


def train(case, precision, batch, threads=1, optimiser=ADAM, epochs=2):
    shape, parameters, X, Y = case
    objective = Objective("softmax", l2=0.1, dropout=(0.1, 0.2))
    workspace = Workspace(shape, FLOAT32, objective, optimiser, batch, None, threads, precision)
    assert workspace.is_mixed == (precision == "mixed")
    workspace.load(parameters)
    given = examples(Reader(shape.sizes[0], FLOAT32).rows(X), Y, None, shape.sizes[-1])
    orders, rates = np.tile(np.arange(len(X)), (epochs, 1)), np.full(-(-len(X) // batch), 1e-3)
    with workspace.team:
        losses = workspace.train(given, orders, np.tile(rates, epochs), 0, 0)
    return losses, workspace.store(np.zeros_like(parameters, FLOAT32)), workspace.moments[0]


SIZES = [[131, 149, 133, 3], [531, 301, 541, 139]]


@pytest.mark.parametrize("sizes", SIZES)
def test_the_gradient_differs_from_full_precision_only_by_rounding(sizes, always_mixed):
    case = problem(np.random.default_rng(0), sizes, "logistic", "softmax", 201)
    mixed, full = (train(case, each, 201, 1, Optimiser("report"), 1) for each in ("mixed", "full"))
    assert_allclose(mixed[0], full[0], rtol=1e-3)
    for rounded, exact in zip(case[0].split(mixed[2]), case[0].split(full[2]), strict=True):
        assert 0 < np.linalg.norm(rounded - exact) < 0.01 * np.linalg.norm(exact)


@pytest.mark.parametrize("sizes", SIZES)
def test_any_thread_count_gives_the_same_bits_and_full_precisions_loss(
    sizes, always_mixed, all_threads
):
    case = problem(np.random.default_rng(1), sizes, "relu", "softmax", 450, 0.5)
    alone, *others = (train(case, "mixed", 199, threads) for threads in (1, 2, 3))
    for other in others:
        for result, expected in zip(other, alone, strict=True):
            assert_array_equal(result, expected)
    assert_allclose(alone[0], train(case, "full", 199)[0], rtol=0.005)


def test_it_applies_only_to_wide_float32_layers_on_a_processor_that_gains(monkeypatch):
    def is_mixed(sizes, dtype=FLOAT32, batch=256, faster=True):
        monkeypatch.setattr("steepest.engine.vectors.host.BFLOAT16_IS_FASTER", faster)
        shape = Shape(sizes, ("relu", "identity"))
        settings = Objective("softmax"), Optimiser("adam"), batch, None, 1, "mixed"
        return Workspace(shape, np.dtype(dtype), *settings).is_mixed

    assert is_mixed((256, 256, 4))
    assert not is_mixed((256, 256, 4), faster=False)
    assert not is_mixed((256, 256, 4), dtype="float64")
    assert not is_mixed((256, 256, 4), batch=8)
    assert not is_mixed((20, 256, 4))
