"""ImageClassifier: the race, shapes and units, and the life of a model."""

import pickle
import tracemalloc

import drawings
import numpy as np
import pandas as pd
import pytest
from conftest import onnx_session, python
from sklearn.model_selection import cross_val_score

import steepest
from steepest import ImageClassifier, plots
from steepest.images.held_out import copy_numbers
from steepest.images.warps import Warps
from steepest.training import holdout

IMAGES, LABELS = drawings.digits()


def quick(**parameters):
    defaults = {"warps": "shift=0.3", "hidden_layer_sizes": 32, "max_iter": 6, "random_state": 0}
    return ImageClassifier(**defaults | parameters)


@pytest.fixture(scope="module")
def model():
    return quick().fit(IMAGES, LABELS)


@pytest.mark.parametrize(
    ("draw", "ruinous"),
    [
        (drawings.by_position, "shift=1"),
        (drawings.by_direction, "flip"),
        (drawings.by_angle, "rotate=15"),
    ],
)
def test_the_race_avoids_warps_that_change_the_class(draw, ruinous):
    new = draw(3000, seed=1)
    chosen, plain, ruined = (
        ImageClassifier(0.1, warps=warps, random_state=0).fit(*draw(1000))
        for warps in ("auto", "none", ruinous)
    )
    assert not (chosen.warps_.flip or chosen.warps_.flip_vertical) or draw is drawings.by_position
    assert chosen.score(*new) > plain.score(*new) - 0.01
    assert chosen.score(*new) > ruined.score(*new) + 0.03


def test_the_race_finds_warps_that_help_on_white_paper_as_on_black():
    (images, labels), (new, new_labels) = drawings.by_direction(200), drawings.by_direction(2000, 1)
    scores = {}
    for warps, paper in [("none", 0), ("auto", 0), ("auto", 255)]:
        fitted = ImageClassifier(0.3, warps=warps, random_state=0).fit(images ^ paper, labels)
        scores[warps, paper] = fitted.score(new ^ paper, new_labels)
    assert min(scores["auto", 0], scores["auto", 255]) > scores["none", 0] + 0.02


def test_the_race_finds_a_flip_that_keeps_the_class():
    warps = quick(warps="auto", max_iter=20).fit(*drawings.either_way_round(800)).warps_
    assert warps.flip and not warps.flip_vertical


def test_a_large_set_ends_unwarped_if_warps_blur_its_classes():
    images, labels = drawings.by_position(9000)
    new = drawings.by_position(3000, seed=1)
    harmed, mended, plain = (
        quick(warps=warps, max_iter=10).fit(images, labels).score(*new)
        for warps in ("shift=0.4", "shift=0.4,plain_end=0.3", "none")
    )
    assert mended - harmed > (plain - harmed) / 2 > 0.01
    assert quick(warps="auto").fit(*drawings.by_direction(7000)).warps_.plain_end == 0.3


def test_one_seed_gives_the_same_bits_on_any_thread_count(two_cores, monkeypatch):
    monkeypatch.setattr("steepest.engine.warping._ENTRIES_WORTH_A_THREAD", 1)
    one, three = (quick(warps="auto", n_jobs=n, max_iter=3).fit(IMAGES, LABELS) for n in (1, 3))
    assert one.warps_ == three.warps_
    assert (one.predict_proba(IMAGES) == three.predict_proba(IMAGES)).all()


def test_training_makes_no_copy_of_the_set(monkeypatch):
    monkeypatch.setattr("steepest.images.source._SLAB_BYTES", 1 << 19)
    images = np.random.default_rng(0).integers(256, size=(40_000, 24, 24), dtype=np.uint8)
    labels = np.arange(len(images)) % 3
    quick(max_iter=1).fit(images[:50], labels[:50])
    tracemalloc.start()
    quick(max_iter=1, hidden_layer_sizes=8).fit(images, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 2


def test_every_form_of_the_same_images_gets_the_same_answer(model):
    expected, rows = model.predict_proba(IMAGES), IMAGES.reshape(-1, 64)
    forms = [rows, rows / 255, IMAGES[:, None], IMAGES[..., None], 1.0 * IMAGES, IMAGES.tolist()]
    for images in forms:
        np.testing.assert_allclose(model.predict_proba(images), expected, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(IMAGES[7]), expected[7:8], atol=1e-5)
    assert model.score(IMAGES, LABELS) > 0.9


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.reshape(-1, 64) / 255,
        lambda x: x.astype(np.uint16) * 257,
        lambda x: (1000 + x / 100).astype(np.float32),
        lambda x: x > 100,
        lambda x: np.stack([x, 255 - x, x // 2], axis=3),
        lambda x: np.stack([x, 255 - x, x // 2], axis=1),
        lambda x: x.reshape(-1, 64)[:, 1:],
    ],
)
def test_any_units_and_layout_train(form):
    fitted = quick().fit(form(IMAGES[:1200]), LABELS[:1200])
    assert fitted.score(form(IMAGES[1200:]), LABELS[1200:]) > 0.8


@pytest.mark.parametrize("trained", [bool, int, float])
def test_masks_of_any_type_get_the_same_answer(trained):
    masks = IMAGES > 100
    fitted = quick().fit(masks.astype(trained), LABELS)
    scores = {fitted.score(masks.astype(given), LABELS) for given in (bool, np.uint8, float)}
    assert len(scores) == 1 and min(scores) > 0.85


DEEP = IMAGES.astype(np.uint16) * 257


@pytest.mark.parametrize(
    ("trained", "given"),
    [(IMAGES, DEEP), (DEEP, IMAGES), (IMAGES / 127.5 - 1, IMAGES), (IMAGES / 15, IMAGES)],
)
def test_integers_in_other_units_are_refused(trained, given):
    with pytest.raises(ValueError, match="Give the images in those units"):
        quick(max_iter=1).fit(trained, LABELS).predict(given)


@pytest.mark.filterwarnings("error")
def test_negatives_of_the_training_images_get_a_warning():
    images, labels = drawings.by_direction(200)
    for paper in (0, 255):
        fitted = quick(max_iter=1).fit(images ^ paper, labels)
        fitted.predict(images ^ paper)
        with pytest.warns(UserWarning, match="look like negatives"):
            fitted.predict((255 - (images[0] ^ paper)) / 255)


def test_one_faulty_pixel_or_a_dark_image_is_not_taken_for_other_units(model):
    images = IMAGES[:9].astype(int)
    images[0, 0, 0], images[1] = 60_000, images[1] > 100
    together = model.predict_proba(images)
    np.testing.assert_allclose(together[2:], model.predict_proba(IMAGES[2:9]), atol=1e-5)
    np.testing.assert_allclose(together[1:2], model.predict_proba(images[1]), atol=1e-5)


@pytest.mark.parametrize("prefix", ["pixel", "feature "])
def test_a_frames_columns_are_matched_by_name(prefix, model, tmp_path):
    frame = pd.DataFrame(IMAGES.reshape(-1, 64)).add_prefix(prefix)
    shuffled, expected = frame.sort_index(axis=1), model.predict_proba(IMAGES)
    quick().fit(shuffled if prefix == "pixel" else frame, LABELS).save(tmp_path / "m")
    loaded = steepest.load(tmp_path / "m")
    for given in (IMAGES, frame, shuffled.assign(id=7)):
        np.testing.assert_allclose(loaded.predict_proba(given), expected, atol=1e-5)
    assert loaded.score(shuffled, LABELS) == model.score(IMAGES, LABELS)
    with pytest.raises(ValueError, match="lacks the column"):
        loaded.predict(frame.rename(columns={f"{prefix}5": "other"}))


def test_pixels_in_other_units_or_shapes_are_refused(model):
    with pytest.raises(ValueError, match="or floats from 0 to 1"):
        model.predict(IMAGES + 0.5)
    with pytest.raises(ValueError, match="takes pixels that reach 240"):
        quick(max_iter=1).fit(1.0 * IMAGES, LABELS).predict(IMAGES / 255)
    with pytest.raises(ValueError, match="takes images of 8×8"):
        model.predict(IMAGES.reshape(-1, 4, 16))
    with pytest.raises(ValueError, match="NaN"):
        model.predict(IMAGES * np.nan)


@pytest.mark.parametrize(
    ("parameters", "images", "cause"),
    [
        ({"warps": "twist=2"}, IMAGES, "some of shift, rotate"),
        ({"warps": "shift"}, IMAGES, "needs an amount"),
        ({"warps": {"scale": 2}}, IMAGES, "from 0 to 0.9"),
        ({"solver": "lbfgs"}, IMAGES, "cannot use warps"),
        ({"effort": 0}, IMAGES, "effort"),
        ({"image_shape": (4, 16)}, IMAGES, "are not 4×16"),
        ({"image_shape": "8x9"}, IMAGES.reshape(-1, 64), "are not 8×9"),
        ({}, IMAGES[1:], "1,796 images"),
        ({}, np.where(IMAGES == 15, np.inf, 0), "NaN or infinity"),
        ({}, [IMAGES[0], IMAGES[0, 1:]], "all of one size"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_model(parameters, images, cause, model):
    old = pickle.loads(pickle.dumps(model)).set_params(**parameters)
    with pytest.raises(ValueError, match=cause):
        old.fit(images, LABELS)
    assert (old.predict_proba(IMAGES) == model.predict_proba(IMAGES)).all()


@pytest.mark.parametrize("labels", [["cat"], ["cat", "dog"], ["a", "b", "b", "c", "c", "c"]])
def test_tiny_sets_are_learnt(labels):
    fitted = ImageClassifier(0.1, random_state=0).fit(IMAGES[: len(labels)], labels)
    assert fitted.predict(IMAGES[: len(labels)]).tolist() == labels


def test_weights_and_validation_images():
    weights = 1.0 * (LABELS != 3)
    fitted = quick().fit(IMAGES, LABELS, weights, X_val=IMAGES[:99] / 255, y_val=LABELS[:99])
    assert 3 not in fitted.predict(IMAGES)
    assert fitted.validation_scores_[-1] == fitted.score(IMAGES[:99], LABELS[:99])
    assert len(fitted.validation_loss_curve_) == len(fitted.loss_curve_) == fitted.n_iter_ == 6


def test_warp_shows_what_training_saw():
    flipping = quick(warps="flip", max_iter=1).fit(IMAGES, LABELS)
    for images in (IMAGES, IMAGES.reshape(-1, 64) / 256):
        shown = flipping.warp(images, random_state=0)
        assert shown.shape == images.shape
        shown, images = shown.reshape(-1, 8, 8), images.reshape(-1, 8, 8)
        same, mirrored = ((shown == each).all(axis=(1, 2)) for each in (images, images[..., ::-1]))
        assert (same | mirrored).all() and 0.4 < mirrored.mean() < 0.6


def test_it_works_inside_scikit_learn():
    assert cross_val_score(quick(), IMAGES, LABELS, cv=2).mean() > 0.8


def test_saving_and_exporting_keep_the_answers(model, tmp_path):
    model.save(tmp_path / "m")
    loaded, expected = steepest.load(tmp_path / "m"), model.predict_proba(IMAGES)
    assert (loaded.predict_proba(IMAGES) == expected).all()
    assert (loaded.warps_, loaded.image_shape_) == (Warps(shift=0.3), (8, 8))
    assert loaded.get_params() == model.get_params()
    loaded.to_onnx(tmp_path / "m.onnx")
    rows = IMAGES.reshape(-1, 64).astype(np.float32) / 255
    _, exported = onnx_session(tmp_path / "m.onnx").run(None, {"X": rows})
    np.testing.assert_allclose(exported, expected, atol=1e-5)
    python(
        "import sys, numpy; from steepest.saving.model_file import read\n"
        f"read({str(tmp_path / 'm')!r}).fitted.predict(numpy.zeros((1, 64)))\n"
        "assert not {'sklearn', 'PIL'} & set(sys.modules)"
    )


def test_one_models_warps_can_be_given_to_another_and_saved(model, tmp_path):
    quick(warps=model.warps_, max_iter=1).fit(IMAGES, LABELS).save(tmp_path / "m")
    assert steepest.load(tmp_path / "m").fit(IMAGES, LABELS).warps_ == model.warps_


def test_an_interrupted_fit_resumes_to_the_same_bits(tmp_path, monkeypatch):
    def fit(**options):
        return quick(warps="auto", effort=0.05, verbose=True).fit(IMAGES, LABELS, **options)

    def interrupt(display, epoch):
        if epoch.number == 3:
            raise KeyboardInterrupt

    whole = fit()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("steepest.support.progress.Display.__call__", interrupt)
        fit(checkpoint=tmp_path / "c")
    monkeypatch.setattr("steepest.images.train.choose_warps", None)  # It must not race again.
    resumed = fit(checkpoint=tmp_path / "c")
    assert resumed.warps_ == whole.warps_
    assert (resumed.predict_proba(IMAGES) == whole.predict_proba(IMAGES)).all()
    with pytest.raises(ValueError, match="other settings"):
        quick().fit(IMAGES, LABELS, checkpoint=tmp_path / "c")


def test_the_input_gradient_is_in_the_units_given(model):
    images, step = IMAGES[:1] / 255, np.eye(64)[27].reshape(8, 8) / 100
    rise = model.predict_proba(images + step) - model.predict_proba(images - step)
    slopes = model.input_gradient(images, output=0)
    assert slopes[0, 3, 3] == pytest.approx(50 * rise[0, 0], rel=0.1)
    np.testing.assert_allclose(255 * model.input_gradient(IMAGES[:1], 0), slopes, atol=1e-5)
    pictures = [plots.pixel_importance(model, each).images[0] for each in (IMAGES, IMAGES / 255)]
    np.testing.assert_allclose(*(each.get_array() for each in pictures), rtol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_held_out_images_are_stratified_and_have_no_copy_in_training(seed):
    images, labels = (
        np.concatenate([IMAGES, IMAGES[:900], ~IMAGES[:1]]),
        [*LABELS, *LABELS[:900], 10],
    )
    labels, rng = np.array(labels), np.random.RandomState(seed)
    train, held = holdout.deal(0.2, labels, copy_numbers(images), rng)
    assert sorted([*train, *held]) == list(range(len(images))) and 10 in labels[train]
    assert not {each.tobytes() for each in images[train]} & {
        each.tobytes() for each in images[held]
    }
    np.testing.assert_allclose(np.bincount(labels[held]), 54, atol=12)
