"""Picture files and their folders, as people really save them."""

import os
import struct
import unicodedata
import zlib

import drawings
import numpy as np
import pytest
from PIL import Image

from steepest import ImageClassifier
from steepest.images import folders
from steepest.images.pictures import read_as, read_pictures

GREY = np.kron(np.random.default_rng(0).integers(256, size=(3, 2)), np.ones((16, 16))).astype("u1")
PLAIN = Image.fromarray(GREY)


def as_ink(*modes):
    """Black ink whose opacity draws the picture."""
    picture = Image.merge("LA", [Image.new("L", PLAIN.size), Image.fromarray(255 - GREY)])
    return picture.convert(*modes)


def orientation(value):
    tags = Image.Exif()
    tags[0x0112] = value
    return {"exif": tags, "quality": 95}


SAVED_FORMS = {
    "grey.png": (PLAIN, {}),
    "colour.PNG": (PLAIN.convert("RGB"), {}),
    "palette.png": (PLAIN.convert("P"), {}),
    "sixteen_bits.png": (Image.fromarray(GREY.astype(np.uint16) * 257), {}),
    "ink.png": (as_ink("LA"), {}),
    "colour_ink.png": (as_ink("RGBA"), {}),
    "large.jpg": (PLAIN.resize((1280, 1920), 0), {"quality": 95}),
    "print.jpeg": (PLAIN.convert("CMYK"), {"quality": 95}),
    "on_its_side.jpg": (PLAIN.rotate(90, expand=True), orientation(6)),
    "upside_down.png": (PLAIN.rotate(180), orientation(3)),
    "really_a_png.jpg": (PLAIN, {"format": "PNG"}),
    "floats.tif": (Image.fromarray(GREY / np.float32(255)), {}),
    "old.bmp": (PLAIN, {}),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
@pytest.mark.parametrize("shape", [(48, 32), (12, 8, 3), (3, 12, 8)])
def test_every_saved_form_reads_as_the_plain_one(name, shape, tmp_path):
    picture, options = SAVED_FORMS[name]
    picture.save(tmp_path / name, **options)
    PLAIN.save(tmp_path / "plain.png")
    stack = read_as([tmp_path / "plain.png", tmp_path / name], shape)
    plain, other = stack.astype(int) if stack.dtype == np.uint8 else (255 * stack).round()
    assert abs(plain - other).mean() < 3
    assert shape != (48, 32) or (plain == GREY).all()
    assert read_pictures([tmp_path / name], None).shape[1:3] == (39, 26)


def test_a_twelve_bit_picture_keeps_its_levels(tmp_path):
    levels = np.arange(4096, dtype=np.uint16).reshape(64, 64)
    Image.fromarray(levels).save(tmp_path / "camera.tif")
    (read,) = read_pictures([tmp_path / "camera.tif"], (64, 64))
    assert ((read * 65535).round() == levels).all()


def test_pillow_images_are_read_as_their_files_are(tmp_path):
    for name, (picture, options) in SAVED_FORMS.items():
        picture.save(tmp_path / name, **options)
    paths = [tmp_path / name for name in SAVED_FORMS]
    model = ImageClassifier(warps="none", max_iter=1).fit(paths, np.arange(len(paths)) % 2)
    for path in paths:
        with Image.open(path) as picture:
            size = picture.size
            given = model.warp(picture), model.warp([picture])
            assert picture.size == size
        assert all(abs(1.0 * each - model.warp(path)).mean() < 3 for each in given)


def test_white_ink_on_nothing_stays_visible(tmp_path):
    Image.merge("LA", [Image.new("L", PLAIN.size, 255), PLAIN]).save(tmp_path / "ink.png")
    assert (read_as([tmp_path / "ink.png"], GREY.shape) == GREY).all()


def test_the_pictures_decide_the_size_and_the_channels(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(300, 10, 20), dtype=np.uint8)
    paths = drawings.write_pictures(tmp_path, images, [0] * 300)
    assert (read_pictures(paths, None) == images).all()
    Image.new("RGB", (700, 50), "red").save(paths[1])
    assert read_pictures(paths, None).shape == (300, 10, 20, 3)
    assert read_pictures(paths, (5, 5))[1].tolist() == [[[255, 0, 0]] * 5] * 5
    assert read_pictures(paths, (5, 5, 1)).shape == (300, 5, 5, 1)


def with_size(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda png: b"", "not a picture"),
        (lambda png: b"<html>Not found</html>", "not a picture"),
        (lambda png: png[:-40], "damaged"),
        (lambda png: with_size(png, 12_500), "more than 150,000,000 pixels"),
        (lambda png: with_size(png, 100_000), "more than 150,000,000 pixels"),
    ],
)
def test_a_broken_or_huge_picture_is_named(spoil, cause, tmp_path):
    paths = drawings.write_pictures(tmp_path, [GREY] * 4, "aabb")
    paths[2].write_bytes(spoil(paths[2].read_bytes()))
    with pytest.raises(ValueError, match=rf"0002\.png .*{cause}"):
        ImageClassifier().fit(tmp_path)


def test_strays_are_counted_and_hidden_files_are_not(tmp_path):
    accented = unicodedata.normalize("NFD", "café")
    paths = drawings.write_pictures(tmp_path, [GREY] * 4, ["b", accented, "b/deeper", ".cache"])
    for stray in ("notes.txt", "b/Thumbs.db", "b/._0000.png", "cover.png"):
        (tmp_path / stray).write_text("stray")
    os.symlink(tmp_path, tmp_path / "b/circle")
    found = folders.find_labelled(tmp_path, "train")
    assert found.paths == [paths[0], paths[2], paths[1]]
    assert found.labels.tolist() == ["b", "b", "café"]
    assert {path.name for path in found.skipped} == {"notes.txt", "Thumbs.db", "cover.png"}


def test_a_split_set_is_told_from_a_class_of_trains(tmp_path):
    drawings.write_pictures(tmp_path / "split", [GREY] * 3, ["Train/a", "Train/b", "val/b"])
    labels = [folders.find_labelled(tmp_path / "split", part).labels for part in ("train", "test")]
    assert [each.tolist() for each in labels] == [["a", "b"], ["b"]]
    drawings.write_pictures(tmp_path / "vehicles", [GREY] * 3, ["bus", "test", "train"])
    assert folders.find_labelled(tmp_path / "vehicles", "train").labels.tolist() == [
        "bus",
        "test",
        "train",
    ]


@pytest.mark.parametrize(
    ("train", "test", "unlabelled"),
    [
        ("seg_train/seg_train", "seg_test/seg_test", "seg_pred/seg_pred"),
        ("archive/data/training_set", "archive/data/test_set", "archive/data/single_prediction"),
        ("Train Data", "val", "test/unknown"),
        ("train", "test", "test1"),
    ],
)
def test_the_parts_of_published_sets_are_found(train, test, unlabelled, tmp_path):
    places = [f"{train}/a", f"{train}/b", f"{test}/b", unlabelled]
    paths = drawings.write_pictures(tmp_path, [GREY] * 4, places)
    training, testing = (folders.find_labelled(tmp_path, part) for part in ("train", "test"))
    assert (training.paths, testing.paths) == (paths[:2], paths[2:3])
    assert [*training.labels, *testing.labels] == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        (["bus", "train/2020", "train/2021"], "could be a class, or the training part"),
        (["train", "train", "test"], "have no classes"),
    ],
)
def test_parts_are_never_taken_for_classes_by_a_guess(places, cause, tmp_path):
    drawings.write_pictures(tmp_path, [GREY] * 3, places)
    with pytest.raises(ValueError, match=cause):
        folders.find_labelled(tmp_path, "train")


def test_python_warns_of_strays_and_matches_folders_to_numbered_classes(tmp_path):
    images, labels = (each[:100] for each in drawings.digits())
    drawings.write_pictures(tmp_path / "wrapper", images, labels)
    (tmp_path / "wrapper/3/photo.heic").write_text("stray")
    model = ImageClassifier(warps="none", max_iter=10, random_state=0).fit(images, labels)
    with pytest.warns(UserWarning, match="Skipped 1 stray file"):
        assert model.score(tmp_path) == model.score(images, labels) > 0.9


def test_a_folder_trains_and_predicts_as_its_arrays_do(tmp_path):
    images, labels = (each[:200] for each in drawings.digits())
    order = labels.argsort(kind="stable")
    images, labels = images[order], labels[order].astype(str)
    paths = drawings.write_pictures(tmp_path, images, labels)
    from_files, from_arrays = (
        ImageClassifier(0.02, warps="shift=1", random_state=0).fit(*data)
        for data in ([tmp_path], (images, labels))
    )
    expected = from_arrays.predict_proba(images)
    for given in (images, tmp_path, str(tmp_path), paths):
        assert (from_files.predict_proba(given) == expected).all()
    assert from_files.predict(paths[5]) == from_arrays.predict(images[5:6])
    assert from_files.score(tmp_path) == from_arrays.score(images, labels)
    with pytest.raises(ValueError, match="Put each class in a folder"):
        from_files.fit(tmp_path / "3")
