"""The compiled warp, against SciPy's interpolation."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from steepest.engine import Motions, Warper
from steepest.images.pixels import grid_of, with_channels_last
from steepest.images.warps import Warps

SHAPES = [(28, 28), (5, 3), (1, 7), (9, 1), (1, 1), (7, 10, 3), (3, 9, 6), (4, 4, 2), (11,)]
ALL_WARPS = Warps(2, 40, 0.3, 1.5, True, True)


def warped(rows, shape, warps, picks, threads=1):
    rng, grid = np.random.default_rng(0), grid_of(shape)
    motions = warps.motions(grid, rng)
    warper = Warper(rows, grid, motions)
    # A guard row at each end shows any write beyond the result.
    draws, out = warper.draw(len(picks), rng), np.full((len(picks) + 2, rows.shape[1]), 7, "f4")
    warper.warp(picks, draws, out[1:-1], threads)
    assert (out[[0, -1]] == 7).all()
    return out[1:-1], motions, draws


def naive_warp(image, shape, motions, draw):
    (image,) = with_channels_last(image.astype(float), shape)
    fields = with_channels_last(motions.fields[draw[1:]], shape)
    y, x, channel = np.indices(image.shape)
    new_x, new_y = np.tensordot(motions.maps[draw[0]], [x, y, np.ones_like(x)], 1)
    places = new_y + fields[2] - fields[3], new_x + fields[0] - fields[1], channel
    return map_coordinates(image, places, order=1, mode="nearest")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "level"), [("uint8", 0), ("float32", -90), ("float64", 1e4)])
def test_it_matches_the_naive_twin(shape, dtype, level):
    rng = np.random.default_rng(1)
    rows = (level + rng.uniform(0, 256, (6, np.prod(shape)))).astype(dtype)
    picks = rng.integers(6, size=9)
    out, motions, draws = warped(rows, shape, ALL_WARPS, picks)
    for row, pick, draw in zip(with_channels_last(out, shape), picks, draws, strict=True):
        expected = naive_warp(rows[pick], shape, motions, draw)
        np.testing.assert_allclose(row, expected, atol=0.01 if dtype == "uint8" else 0.6)


@pytest.mark.parametrize("shape", SHAPES)
def test_no_warp_gives_bytes_back_exactly(shape):
    rows = np.random.default_rng(1).integers(256, size=(5, np.prod(shape)), dtype=np.uint8)
    assert (warped(rows, shape, Warps(), np.arange(5))[0] == rows).all()


def test_a_flip_mirrors_about_half_of_the_images_exactly():
    image = np.arange(36, dtype=np.uint8).reshape(3, 4, 3)
    out = warped(image.reshape(1, -1), image.shape, Warps(flip=True), np.zeros(200, int))[0]
    same, mirrored = ((out == each.ravel()).all(axis=1) for each in (image, image[:, ::-1]))
    assert (same ^ mirrored).all() and 70 < mirrored.sum() < 130


def test_amounts_are_in_pixels():
    grid = grid_of((28, 20))
    maps, fields = Warps(shift=3, elastic=2).motions(grid, np.random.default_rng(0))
    assert 2.9 < abs(maps[:, :, 2]).max() <= 3
    assert np.std(fields[1:] - fields[:-1]) == pytest.approx(2, rel=0.1)


def test_threads_do_not_change_the_bits():
    rows = np.random.default_rng(1).integers(256, size=(50, 783), dtype=np.uint8)
    picks = np.arange(1001) % 50
    one, three = (warped(rows, (27, 29), ALL_WARPS, picks, threads)[0] for threads in (1, 3))
    assert (one == three).all()


def test_input_that_would_read_out_of_bounds_is_refused():
    rows, still = np.zeros((2, 12), np.uint8), Motions(np.eye(2, 3)[None], np.zeros((1, 12)))
    with pytest.raises(ValueError, match="do not fit"):
        Warper(rows, grid_of((3, 4))._replace(height=4), still)
    with pytest.raises(ValueError, match="do not fit"):
        Warper(rows, grid_of((3, 4)), still._replace(maps=np.full((1, 2, 3), np.nan)))
    for pick, draw in [(2, 0), (-1, 0), (0, 1)]:
        with pytest.raises(ValueError, match="do not fit"):
            warper = Warper(rows, grid_of((3, 4)), still)
            warper.warp(np.array([pick]), np.full((1, 5), draw), np.zeros((1, 12), "f4"))
