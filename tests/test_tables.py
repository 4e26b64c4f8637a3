"""Every column is accounted for, and a file is read exactly or refused."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from conftest import read_images as load
from scipy.io import savemat

from lab_common.errors import InputError
from lab_common.reading.images import load_held_out
from lab_common.settings import HeldOutSettings

BITS = np.random.default_rng(0).integers(2, size=(200, 26))
CLASSES = np.random.default_rng(1).integers(10, size=200)
QUESTIONS = [f"q{i}" for i in range(20)]
WORDS = "smoker married employed has_id fold age_band index set usage path y x na".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*columns, header=None, name="a.csv"):
    with open(name, "w", newline="", encoding="utf-8") as file:
        rows = np.column_stack([np.asarray(column, object) for column in columns]).tolist()
        csv.writer(file).writerows(rows if header is None else [header, *rows])
    return name


def assert_holds(images, values, labels=None):
    np.testing.assert_allclose(images.stacks[0].reshape(len(images.stacks[0]), -1), values)
    np.testing.assert_array_equal(images.labels, labels)


def later(training, path, **flags):
    return load_held_out(HeldOutSettings(test_data=path, **flags), "test", None, training)


@pytest.mark.parametrize(
    "header",
    [
        ["smoker", "married", "employed", *QUESTIONS[:17]],
        ["has_id", "fold", *QUESTIONS[:18]],
        [*(f"age_{i}" for i in range(8)), "sex_f", "sex_m", "class_a", "class_b", "class_c"],
        list("abcdefghijklmnopqrstuvwxyz"),
        [f"x{x}_y{y}" for y in range(4) for x in range(5)],
        list(range(10, 210, 10)),
        [10, 20, 30],
        ["user", "item", "liked", "seen"],
    ],
    ids=lambda header: str(header[1]),
)
def test_no_name_drops_or_moves_a_column(header):
    images = load(write(bits := BITS[:, : len(header)], header=header))
    assert_holds(images, bits)
    assert images.shape == (1, len(header))


@pytest.mark.parametrize("name", ["userId", "No", "", None])
@pytest.mark.parametrize(
    "index",
    [np.arange(200), np.arange(200) ** 2 + 7, 1001 + np.random.default_rng(0).permutation(200)],
    ids=["counting", "rising", "shuffled"],
)
def test_an_index_is_known_by_its_values(name, index):
    path = write(index, BITS[:, :20], header=None if name is None else [name, *QUESTIONS])
    assert_holds(images := load(path), BITS[:, :20])
    assert f"left out column {name or 1} (an index)" in images.description
    assert load(path, keep="1", rescale=True).shape == (1, 21)


@pytest.mark.parametrize("rescale", [False, True])
@pytest.mark.parametrize("column", [CLASSES, CLASSES * 25, CLASSES + 10**9])
def test_a_column_that_would_set_the_scale_is_named(column, rescale):
    path = write(BITS[:, :20], column, header=[*QUESTIONS, "the time"])
    with pytest.raises(InputError, match="--ignore 'the time'") as refusal:
        load(path, rescale=rescale)
    assert "--rescale" not in str(refusal.value)
    assert_holds(load(path, ignore="The Time"), BITS[:, :20])
    assert_holds(load(path, labels="21"), BITS[:, :20], column)
    kept = load(path, keep="the time", rescale=True).rows()
    np.testing.assert_allclose(kept, np.column_stack([BITS[:, :20], CLASSES / 9]), rtol=1e-6)


def test_bits_are_not_divided_for_the_sake_of_two_larger_columns():
    with pytest.raises(InputError, match="--rescale"):
        load(write(BITS[:, :4], CLASSES * 20, CLASSES * 9))


def test_the_read_line_names_all_that_is_not_data():
    header = ["n", "file", "label", *QUESTIONS, "notes"]
    files = [f"{i}.png" for i in range(200)]
    images = load(
        write(range(200), files, CLASSES, BITS[:, :20], [""] * 200, header=header), ignore="q0,5"
    )
    assert_holds(images, BITS[:, 2:20], CLASSES)
    named = re.findall(r"columns? (\w+(?:, \w+)*)", images.description)
    assert named == ["label", "q0, q1", "notes", "n", "file"]
    assert "column 21 (empty)" in load(write(BITS[:, :20], [""] * 200)).description
    with pytest.raises(InputError, match="--ignore 99 does not exist"):
        load("a.csv", ignore="99")


def test_labels_none_makes_a_label_data():
    path = write(BITS[:, :21], header=[*QUESTIONS, "y"])
    assert_holds(load(path), BITS[:, :20], BITS[:, 20])
    assert_holds(load(path, labels="none"), BITS[:, :21])


def test_an_index_and_a_label_with_no_header(digits):
    with pytest.raises(InputError, match="--labels first"):
        load(write(range(200), digits[1], digits[0]))
    assert_holds(load("a.csv", labels="first"), *digits)


def test_a_header_that_is_one_name_short(digits):
    x = digits[0].reshape(-1, 28, 28)[:, 10:18, 10:18].reshape(-1, 64)
    with pytest.raises(InputError, match=r"64 names for 65 columns.*--labels last"):
        load(write(x, digits[1], header=[f"p{i}" for i in range(64)]))
    assert_holds(load("a.csv", labels="last"), x, digits[1])


def test_pandas_header_over_two_columns(rng):
    assert_holds(load(write(x := rng.random((30, 2)), header=[0, 1])), x)
    with pytest.raises(InputError, match="--header or --no-header"):
        load(write(BITS[:, :2], header=[0, 1]))
    assert_holds(load("a.csv", header=True), BITS[:, :2])
    assert_holds(load("a.csv", header=False), [[0, 1], *BITS[:, :2]])


@pytest.mark.parametrize("header", [None, True])
def test_names_in_a_comment_cost_no_row(header, rng):
    np.savetxt("a.txt", x := rng.random((9, 3)), header="a b c")
    assert_holds(load("a.txt", header=header), x)


def test_hourly_readings_are_not_images(rng):
    hours = np.arange(720)[:, None]
    x = 0.5 + 0.3 * np.sin(hours * np.pi / 12 + np.arange(6)) + rng.normal(0, 0.01, (720, 6))
    assert_holds(load(write(x, header=WORDS[:6])), x)
    np.save("a.npy", x)
    with pytest.raises(InputError, match="--shape 1x6 for 720"):
        load("a.npy")
    assert_holds(load("a.npy", shape="1x6"), x)


def test_all_the_pixels_in_one_cell(digits):
    cells = [" ".join(map(str, row)) for row in digits[0]]
    header = ["emotion", "pixels", "Usage"]
    assert_holds(load(write(digits[1], cells, ["train", "test"] * 100, header=header)), *digits)
    assert_holds(load(write(digits[1], cells), labels="first"), *digits)


def test_later_columns_are_matched_by_name():
    training = load(write(BITS[:, :20], header=QUESTIONS))
    write(range(200), BITS[:, 19::-1], CLASSES, header=["", *QUESTIONS[::-1], "kind"], name="b.csv")
    assert_holds(later(training, "b.csv"), BITS[:, :20], CLASSES)
    with pytest.raises(InputError, match="'q0' is missing"):
        later(training, write(BITS[:, :20], header=["other", *QUESTIONS[1:]], name="b.csv"))
    assert_holds(later(training, write(BITS[:, :20], name="b.csv")), BITS[:, :20])


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("name", [None, "kind"])
@pytest.mark.parametrize("letter", [False, True])
def test_labels_that_pandas_saved(index, name, letter):
    labels = np.where(np.arange(200) == 150, "X", CLASSES.astype(str)) if letter else CLASSES
    pd.Series(labels, name=name).to_csv("y.csv", index=index)
    assert_holds(load(write(BITS), labels="y.csv"), BITS, labels)
    assert_holds(
        load(write(BITS[:, :20], labels, header=[*QUESTIONS, "label"])), BITS[:, :20], labels
    )


def test_one_label_too_many_is_not_a_header():
    with pytest.raises(InputError, match="201 labels for 200"):
        load(write(BITS), labels=write([3, *CLASSES], name="y.csv"))


@pytest.mark.parametrize("row", [0, 1, 150])
@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "#DIV/0!", "about 1"])
@pytest.mark.parametrize("columns", [[0], [19]])
def test_a_bad_cell_is_named_wherever_it_is(row, cell, columns):
    cells = BITS[:, :20].astype(object)
    cells[row, columns] = cell
    with pytest.raises(InputError, match=f"line {row + 1}: .* column {columns[0] + 1} "):
        load(write(cells))


def test_a_first_row_of_gaps_is_not_a_title():
    with pytest.raises(InputError, match="line 2: "):
        load(write([[1] + [""] * 19, *BITS[:, :20]], header=QUESTIONS))


def test_a_row_of_totals_is_refused():
    with pytest.raises(InputError, match="line 201 holds totals"):
        load(write([*BITS, BITS.sum(axis=0)]))


def random_values(rng, digits):
    rows, width = rng.choice([12, 40, 150]), rng.choice([2, 3, 4, 7, 16, 20, 33, 64])
    kind = rng.choice(["bits", "fractions", "bytes", "ratings", "signals", "digits"])
    if kind == "digits":
        return digits[0][rng.permutation(200)[:rows]].reshape(-1, 28, 28)[:, 8:20, 6:22]
    if kind == "signals":
        return np.cumsum(rng.normal(size=(rows, width)), axis=0).round(4)
    if kind == "fractions":
        return rng.random((rows, width)).round(4)
    return rng.integers({"bits": 2, "bytes": 256, "ratings": 6}[kind], size=(rows, width))


def write_random_table(values, rng):
    """The flags that someone who knows the file would give, and its labels."""
    rows, width = values.shape
    names = [
        None,
        list(range(width)),
        list(range(400, 400 + 10 * width, 10)),
        [f"p{i}" for i in range(width)],
        [*WORDS[:width], *(f"{a}{b}" for a in "bcdfghjklmpqrstv" for b in "aeiouwyzbcdf")][:width],
    ][rng.integers(5)]
    frame, labels, flags = pd.DataFrame(values, columns=names), None, {}
    if rng.random() < 0.5:
        labels = np.resize([[0, 1, 2], ["cat", "dog", "emu"]][rng.integers(2)], rows)
        labels, end = rng.permutation(labels), rng.choice(["first", "last"])
        frame.insert(0 if end == "first" else width, "label", labels)
        flags = {} if names else {"labels": end}
    frame.index += rng.integers(2)
    frame.index.name = rng.choice([None, "No"])
    separator = rng.choice(list(",;\t| "))
    text = frame.to_csv(
        sep=separator,
        decimal="." if separator == "," else rng.choice([".", ","]),
        header=names is not None,
        index=rng.random() < 0.5,
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]).item(),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]).item(),
    )
    title = rng.choice(["", "Survey results\n\n", "# Exported in 2024\n"])
    with open("a.csv", "w", encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"]), newline="") as f:
        f.write(title + text)
    return "a.csv", flags, labels


def write_random_array(values, rng):
    stored = values.reshape(len(values), -1) if rng.random() < 0.5 else values
    if values.ndim == 3 and rng.random() < 0.5:  # Only images are kept along the last axis.
        stored = np.moveaxis(stored, 0, -1)
    labels = rng.integers(3, size=len(values)) if rng.random() < 0.5 else None
    arrays = {"x": stored} if labels is None else {"x": stored, "y": labels}
    savemat("a.mat", arrays)
    np.savez("a.npz", **arrays)
    return rng.choice(["a.mat", "a.npz"]), {}, labels


def is_read(seed, digits):
    """True if a random file is read exactly, and False if it is refused with a flag to give."""
    rng = np.random.default_rng(seed)
    rows = (values := random_values(rng, digits)).reshape(len(values), -1)
    path, flags, labels = (
        write_random_table(rows, rng) if rng.random() < 0.7 else write_random_array(values, rng)
    )
    try:
        images = load(path, any_range=True, **flags)
    except InputError as refusal:
        assert "--" in str(refusal), seed  # noqa: PT017
        return False
    assert_holds(images, rows, labels)
    return True


# These have numbers for names, over only a few columns.
HARD_SEEDS = (1692, 1906, 2979, 2990, 3261, 3270, 3712, 7996, 10136)


def test_a_random_file_is_read_exactly_or_refused(digits):
    assert np.mean([is_read(seed, digits) for seed in (*range(400), *HARD_SEEDS)]) > 0.9
