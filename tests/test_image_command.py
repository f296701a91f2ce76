"""The command, on folders of pictures and on tables of pixels."""

import io
import json
import re
from pathlib import Path

import drawings
import numpy as np
import pandas as pd
import pytest
from conftest import python
from PIL import Image

import steepest
from steepest.images import pixel_tables

IMAGES, LABELS = (each[:600] for each in drawings.digits())
ROWS = IMAGES.reshape(-1, 64)
QUICK = "--layers", 32, "--epochs", 12, "--warps", "none", "-o", "m"
FORMAT_1 = Path(__file__).parent / "models/format-1-images.safetensors"


def accuracy(run, *arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)["accuracy"]


def predictions(run, *arguments):
    return pd.read_csv(io.StringIO(run("predict", *arguments).stdout))


def printed_accuracy(shown):
    return float(re.search(r"accuracy +([\d.]+)%", shown)[1]) / 100


def test_a_folder_from_training_to_predictions(run):
    paths = drawings.write_pictures(Path("set"), 255 - IMAGES, LABELS)
    Path("set/3/notes.txt").write_text("stray")
    shown = run("train", "set", "--effort", 0.05, "--report", "r.html").stdout
    for phrase in ("600 images of 8×8", "Skipped 1 stray file", "chosen by a race", "60 held-out"):
        assert phrase in shown
    assert "Classes: 0, 1, 2," in shown
    assert printed_accuracy(shown) > 0.9 and accuracy(run, "set.safetensors", "set") > 0.95
    assert "How the training images were warped" in Path("r.html").read_text(encoding="utf-8")

    written = predictions(run, "set.safetensors", "set")
    assert written["file"].tolist() == sorted(map(str, paths))
    expected = steepest.load("set.safetensors").predict(written["file"])
    assert written["prediction"].astype(str).tolist() == expected.tolist()
    Image.fromarray(255 - IMAGES[0]).resize((640, 640)).convert("RGB").save("=big.jpg")
    (row,) = predictions(run, "set.safetensors", "=big.jpg").itertuples()
    assert (row.file, row.prediction) == ("'=big.jpg", 0)


def test_a_report_in_colour_keeps_labels_as_text(run):
    colour = np.stack([IMAGES, IMAGES // 2, 255 - IMAGES], axis=3)[:40]
    drawings.write_pictures(Path("set"), colour, np.where(LABELS[:40] % 2, "<b>$x", "even"))
    options = "--image-shape", "6x10", "--warps", "shift=1,flip", "--report", "r.html"
    assert "of 6×10×3" in run("train", "set", *QUICK, *options).stdout
    page = Path("r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x" in page and "<b>" not in page


def test_copies_do_not_flatter_the_score(run):
    """The labels are coin flips, so only a copy in training could be read rightly."""
    labels = np.random.default_rng(0).integers(2, size=600)
    np.savez("set.npz", X=np.tile(IMAGES, (4, 1, 1)), y=np.tile(labels, 4))
    longer = *QUICK, "--layers", 128, "--epochs", 30
    assert printed_accuracy(run("train", "set.npz", *longer).stdout) < 0.7
    assert accuracy(run, "m", "set.npz") > 0.9
    np.savez("set.npz", X_train=IMAGES[:400], y_train=labels[:400], X_test=IMAGES, y_test=labels)
    shown = run("train", "set.npz", *longer).stdout
    assert "leaves out 400 test images" in shown and "On 200 held-out test images" in shown
    np.savez("set.npz", X_train=IMAGES, y_train=labels, X_test=IMAGES, y_test=labels)
    shown = run("train", "set.npz", *longer).stdout
    assert "On 60 held-out images" in shown and printed_accuracy(shown) < 0.7


def test_a_test_part_is_scored_and_steers_nothing(run):
    drawings.write_pictures(Path("set/train"), IMAGES[:300], LABELS[:300])
    drawings.write_pictures(Path("set/test"), IMAGES[300:400], [*LABELS[300:399], "new"])
    drawings.write_pictures(Path("other"), IMAGES[400:450], LABELS[400:450])
    shown = run("train", "set", *QUICK, "--report", "r.html").stdout
    assert "wrong 1 held-out test image" in shown
    assert printed_accuracy(shown) == pytest.approx(accuracy(run, "m", "set"))
    first = steepest.load("m").predict_proba(IMAGES)
    assert (
        "On 50 held-out test images" in run("train", "set", *QUICK, "--validation", "other").stdout
    )
    assert (steepest.load("m").predict_proba(IMAGES) == first).all()


NAMES = {
    "numbered": [f"pixel{n}" for n in range(64)],
    "by line": [f"{n // 8 + 1}x{n % 8 + 1}" for n in range(64)],
}


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_a_table_whose_names_say_pixels_trains_as_its_images_do(names, run):
    np.savez("set.npz", X=IMAGES, y=LABELS)
    run("train", "set.npz", *QUICK)
    expected = steepest.load("m").predict_proba(IMAGES)
    table = pd.DataFrame(ROWS, columns=names).assign(digit=LABELS, id=range(600))
    table.sort_index(axis=1).to_csv("t.csv", index=False)  # pixel10 now comes before pixel2.
    assert accuracy(run, "m", "t.csv") > 0.9
    assert "600 images of 8×8" in run("train", "t.csv", *QUICK).stdout
    assert (steepest.load("m").predict_proba(IMAGES) == expected).all()
    table.drop(columns="digit").to_csv("new.csv", index=False)
    written = predictions(run, "m", "new.csv", "--keep", "id")
    np.testing.assert_allclose(written.filter(like="probability"), expected, atol=1e-6)
    assert written["id"].tolist() == list(range(600))


def test_an_option_says_that_other_columns_are_pixels(run):
    np.savetxt("t.csv", np.column_stack([LABELS * 100, ROWS / 255]), "%g", ",")
    assert "--target" in run("train", "t.csv", "--image-shape", "8x8", fails=True).stderr
    told = "t.csv", "--target", 1, "--image-shape"
    assert "64 columns of pixels" in run("train", *told, "8x9", fails=True).stderr
    assert "10 classes" in run("train", *told, "8x8", *QUICK).stdout
    assert accuracy(run, "m", "t.csv") == steepest.load("m").score(IMAGES, LABELS * 100) > 0.9


@pytest.mark.parametrize(
    "more", [{"weight": np.sqrt(LABELS)}, {"age": LABELS % 7, "label": LABELS}]
)
def test_a_table_with_more_than_pixels_and_classes_stays_a_table(more, run):
    pd.DataFrame(ROWS, columns=NAMES["numbered"]).assign(**more).to_csv("t.csv", index=False)
    assert "is a table" in run("train", "t.csv", "--warps", "none", fails=True).stderr


def test_mistakes_get_one_line(run):
    paths = drawings.write_pictures(Path("set"), IMAGES[:8], "aaaabbbb")
    Path("empty").mkdir()
    for arguments, cause in [
        (["empty"], "no pictures"),
        (["set/a"], "Put each class in a folder"),
        ([paths[0]], "a folder for each class"),
        (["set", "--warps", "spin"], "shift, rotate"),
        (["set", "--image-shape", "big"], "such as 28x28"),
        (["set", "--effort", -1], "effort"),
        (["set", "--drop", "a"], "--drop does not apply"),
        (["set", "--solver", "lbfgs", "--checkpoint", "c"], "checkpoint"),
    ]:
        assert cause in run("train", *arguments, fails=True).stderr
    paths[5].write_bytes(b"")
    assert "0005.png" in run("train", "set", fails=True).stderr
    assert not list(Path().glob("*.safetensors"))


def test_an_image_model_of_format_1_gives_the_same_answers_and_takes_pictures(run):
    scores = json.loads(run("evaluate", FORMAT_1, "digits", "--json").stdout)
    assert (scores["accuracy"], scores["log_loss"]) == pytest.approx(
        (388 / 450, 0.705507), abs=1e-5
    )
    drawings.write_pictures(Path("set"), IMAGES[:5], [0] * 5)
    written = predictions(run, FORMAT_1, "set").filter(like="probability")
    expected = steepest.load(FORMAT_1).predict_proba(ROWS[:5] / 255)
    np.testing.assert_allclose(written, expected, atol=1e-5)


def test_training_on_idx_files_loads_no_other_reader(idx_folder, tmp_path):
    arguments = ["steepest", "train", str(idx_folder), "--epochs", "1", "-o", str(tmp_path / "m")]
    python(
        f"import sys, contextlib, steepest.cli; sys.argv = {arguments}\n"
        "with contextlib.suppress(SystemExit): steepest.cli.main()\n"
        "assert 'steepest.saving.images' in sys.modules\n"
        "assert not {'sklearn', 'PIL', 'pyarrow', 'matplotlib'} & set(sys.modules)"
    )


@pytest.mark.parametrize("written", ["{}", "{}.0", "{},0"])
def test_rows_without_a_label_are_left_out_however_the_pixels_are_written(written, tmp_path):
    lines = [["label", *NAMES["numbered"]]]
    lines += [["ab"[n % 2] * (n != 3), *map(written.format, row)] for n, row in enumerate(ROWS[:9])]
    (tmp_path / "t.csv").write_text("\n".join(map(";".join, lines)))
    images = pixel_tables.read(steepest.TableFile(tmp_path / "t.csv"), None, None, 1)
    assert images.pixels.dtype == np.uint8 and "Left out 1 row" in images.remarks[-1]
    assert (images.pixels == np.delete(IMAGES[:9], 3, axis=0)).all()
    assert "".join(images.labels) == "abaababa"


def test_a_table_of_bytes_without_a_header_is_read_alike_later(run):
    np.savetxt("t.csv", np.column_stack([ROWS, LABELS]), "%d", ",")
    np.savetxt("new.csv", ROWS, "%d", ",")
    run("train", "t.csv", "--target", -1, "--image-shape", "8x8", *QUICK)
    expected = steepest.load("m").predict(IMAGES).tolist()
    for name in ("t.csv", "new.csv"):
        assert predictions(run, "m", name)["prediction"].tolist() == expected
    assert accuracy(run, "m", "t.csv") > 0.9
