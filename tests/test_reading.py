import gzip
import hashlib
import itertools
import pickle
import struct
import zipfile

import h5py
import hdf5storage
import numpy as np
import pytest
from conftest import ROOT, shared
from conftest import read_images as load
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import loadmat, savemat
from scipy.sparse import csc_matrix

from lab_common.errors import InputError
from lab_common.reading import formats
from lab_common.reading.images import load_held_out
from lab_common.settings import HeldOutSettings

PIXELS = [f"pixel{i}" for i in range(784)]
GRID = [f"{i}x{j}" for i in range(1, 29) for j in range(1, 29)]
PARTS = {"train": None, "test": 3}
FILES = [f"{i}.png" for i in range(50)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content, **options):
    """Write arrays, bytes or CSV rows in the format that the name implies."""
    if isinstance(content, bytes):
        with (gzip.open if name.endswith(".gz") else open)(name, "wb") as file:
            file.write(content)
    elif name.endswith("73.mat"):
        hdf5storage.savemat(name, content, store_python_metadata=False)
    elif name.endswith(".mat"):
        savemat(name, content, **options)
    elif name.endswith(".npz"):
        np.savez(name, **content)
    elif name.endswith(".npy"):
        np.save(name, content)
    else:
        lines = [options.get("sep", ",").join(map(str, row)) for row in content]
        text = "".join(line + options.get("end", "\n") for line in lines)
        write(name, text.encode(options.get("encoding", "utf-8")))
    return name


def idx(array):
    return (
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        + array.astype("u1").tobytes()
    )


def pictures(stack, folder="."):
    for i, picture in enumerate(stack):
        Image.fromarray(picture).save(f"{folder}/img {i}.png")
    return folder


def by_column(x):
    return x.reshape(-1, 28, 28).transpose(0, 2, 1).reshape(-1, 784)


def table(header, *columns):
    return [*([header] if header else []), *np.column_stack(columns).tolist()]


LABELLED = {
    "course": lambda x, y: load(
        write("a.mat", {"data": x / 255, "targets": np.eye(10)[y], "other": x, "y": y[::-1]})
    ),
    "v4": lambda x, y: load(write("a.mat", {"X": x * 1.0, "y": y * 1.0}, format="4")),
    "v7.3": lambda x, y: load(write("a73.mat", {"s": {"X": x, "y": y}, "note": "hello"})),
    "struct of columns": lambda x, y: load(
        write("a.mat", {"s": {"im": x.T, "t": np.eye(10)[y].T}})
    ),
    "sparse": lambda x, y: load(
        write("a.mat", {"X": csc_matrix(x * 1.0), "Y": csc_matrix(np.eye(10)[y])})
    ),
    "chosen": lambda x, y: load(
        write("a.npz", {"x_train": x[::-1], "y_train": y[::-1], "x_test": x, "y_test": y}),
        variable="x_test",
    ),
    "named labels": lambda x, y: load(write("a.npz", {"x": x, "a": y, "b": y[::-1]}), labels="a"),
    "idx": lambda x, y: load(
        write("a-idx3-ubyte.gz", idx(x.reshape(-1, 28, 28))), labels=write("b.idx1-ubyte", idx(y))
    ),
    "label csv": lambda x, y: load(write("a.npy", x), labels=write("y.csv", table(None, y))),
    "kaggle": lambda x, y: load(write("a.csv", table(["label", *PIXELS], y, x), end="\r")),
    "excel": lambda x, y: load(
        write(
            "a.csv",
            [*table([*PIXELS, "Ziffer"], x, y), [""] * 785],
            sep=";",
            end="\r\n",
            encoding="utf-8-sig",
        )
    ),
    "pandas": lambda x, y: load(
        write("a.csv", table(["", *range(784), "target"], range(len(x)), x, y))
    ),
    "quoted id": lambda x, y: load(
        write(
            "a.tsv",
            [
                [f'"{c}"' for c in row]
                for row in table(["id", "class", *PIXELS], range(len(x)), y, x)
            ],
            sep="\t",
        )
    ),
    "titles": lambda x, y: load(
        write(
            "a.dat",
            [
                ["sep=;"],
                ["Digits, 2024"],
                ["label", *PIXELS],
                ["", *["grey"] * 784],
                *table(None, y, x),
            ],
            sep=";",
        )
    ),
    "utf-16": lambda x, y: load(
        write("a.txt", table(["label", *PIXELS], y, x), sep="\t", encoding="utf-16")
    ),
    "gzipped": lambda x, y: load(write("a.tra.gz", table(["# y", *PIXELS], y, x), sep=" ")),
    "row names": lambda x, y: load(write("a.txt", table(["y", *PIXELS], FILES, y, x), sep=" ")),
    "notes": lambda x, y: load(
        write(
            "a.csv",
            table(
                ["filename", "split", '"kind, true"', *PIXELS],
                ['"a, b"'] * 50,
                ["train", "test"] * 25,
                y,
                x,
            ),
        )
    ),
    "one-hot": lambda x, y: load(
        write("a.amat", table(None, x, np.eye(10, dtype=int)[y]), sep=" ", end=" \n")
    ),
    "named one-hot": lambda x, y: load(
        write(
            "a.csv", table([*PIXELS, *(f"is_{i}" for i in range(10))], x, np.eye(10, dtype=int)[y])
        )
    ),
    "array of 785": lambda x, y: load(write("a.npy", np.column_stack([y, x])), labels="first"),
    "beside objects": lambda x, y: load(write("a.npz", {"x": x, "y": y, "notes": {"by": "me"}})),
    "first": lambda x, y: load(write("a.csv", table(None, y, x)), labels="first"),
    "last": lambda x, y: load(write("a.txt", table(None, x, y), sep="  "), labels="last"),
}
UNLABELLED = {
    "float32": lambda x: load(write("a.npy", x / np.float32(255))),
    "columns": lambda x: load(write("a.npy", x.T), shape="28x28"),
    "stack last": lambda x: load(write("a.mat", {"s": np.moveaxis(x.reshape(-1, 28, 28), 0, -1)})),
    "one channel": lambda x: load(write("a.npy", x.reshape(-1, 28, 28, 1))),
    "transposed": lambda x: load(write("a.npy", by_column(x)), transpose=True),
    "beside a mean": lambda x: load(write("a.npz", {"x": x, "mean": x.mean(axis=0).round()})),
    "bare csv": lambda x: load(write("a.csv", table(None, x))),
    "numbered csv": lambda x: load(write("a.csv", table(range(784), x))),
    "sorted columns": lambda x: load(
        write("a.csv", table(sorted(PIXELS), x[:, np.argsort(PIXELS)]))
    ),
    "sorted grid": lambda x: load(write("a.csv", table(sorted(GRID), x[:, np.argsort(GRID)]))),
    "no labels": lambda x: load(
        write("a.csv", table(["filename", "split", *PIXELS], FILES, ["a", "b"] * 25, x))
    ),
    "index only": lambda x: load(write("a.csv", table(["Unnamed: 0", *PIXELS], range(len(x)), x))),
    "decimal commas": lambda x: load(
        write("a.csv", [[str(c).replace(".", ",") for c in row] for row in x / 255], sep=";")
    ),
    "pictures": lambda x: load(pictures(x.reshape(-1, 28, 28))),
}


@pytest.mark.parametrize("form", [*LABELLED, *UNLABELLED])
def test_every_form_gives_the_same_pixels(form, digits):
    x, y = digits[0][::4], digits[1][::4]
    images = LABELLED[form](x, y) if form in LABELLED else UNLABELLED[form](x)
    assert images.shape == (28, 28)
    np.testing.assert_array_equal(images.rows(), (x / 255).astype(np.float32))
    np.testing.assert_array_equal(images.labels, y if form in LABELLED else None)


@given(st.integers(2, 9), st.integers(2, 9), st.booleans(), st.booleans(), st.booleans())
def test_a_shape_settles_any_layout(height, width, flat, last, transpose):
    stack = np.arange(101 * height * width).reshape(101, height, width)
    stored = stack.transpose(0, 2, 1) if transpose else stack
    stored = stored.reshape(101, -1) if flat else stored
    stored = np.moveaxis(stored, 0, -1) if last else stored
    images = load(write("a.npy", stored), True, shape=f"{height}x{width}", transpose=transpose)
    np.testing.assert_array_equal(images.stacks[0], stack)


def sized(x, height, width):
    """The digits, cropped or padded, as flat rows."""
    padded = np.pad(x.reshape(-1, 28, 28), [(0, 0), (10, 10), (10, 10)])
    top, left = (48 - height) // 2, (48 - width) // 2
    return padded[:, top : top + height, left : left + width].reshape(len(x), -1)


@pytest.mark.parametrize("as_columns", [False, True])
@pytest.mark.parametrize(
    ("n", "height", "width"),
    [
        (784, 32, 32),
        (400, 28, 20),
        (784, 28, 28),
        (400, 10, 10),
        (9, 20, 28),
        (1, 28, 28),
        (196, 36, 48),
    ],
)
def test_smoothness_finds_the_shape_but_does_not_choose_columns(
    n, height, width, as_columns, digits
):
    rows = sized(
        np.tile(digits[0], (4, 1))[np.random.default_rng(0).permutation(800)[:n]], height, width
    )
    path, flags = write("a.npy", rows.T if as_columns else rows), {}
    if as_columns and n > 1:
        with pytest.raises(InputError, match=f"--shape 1x{n} .* or --shape {height}x{width} "):
            load(path)
        np.testing.assert_array_equal(load(path, shape=f"1x{n}").stacks[0][:, 0], rows.T)
        flags = {"shape": f"{height}x{width}"}
    images = load(path, **flags)
    np.testing.assert_array_equal(images.stacks[0], rows.reshape(n, height, width))


@pytest.mark.parametrize("size", [(400, 500), (1600, 180), (7, 101), (30, 3), (100, 20_000)])
def test_rows_that_are_not_images_are_vectors(size, rng):
    bits = rng.random(size) < rng.random(size[1]) ** 3
    images = load(write("a.data", table(None, bits * 1)))
    assert images.shape == (1, size[1])
    np.testing.assert_array_equal(images.rows(), bits)


@pytest.mark.parametrize("stored", [np.zeros((5, 5, 5)), np.add.outer(range(64), range(64)) / 200])
def test_a_layout_that_stays_ambiguous_names_the_flag(stored):
    with pytest.raises(InputError, match="--shape"):
        load(write("a.npy", stored))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x,
        lambda x: x.transpose(0, 3, 1, 2),
        lambda x: x.transpose(1, 2, 3, 0),
        lambda x: x.reshape(-1, 3072),
        lambda x: x.transpose(0, 3, 1, 2).reshape(-1, 3072),
    ],
    ids=["last", "first", "matlab", "interleaved", "planes"],
)
def test_colour_arrays_become_the_grey_of_their_pictures(arrange, digits, rng):
    tints = rng.uniform(0.5, 1, (50, 1, 1, 3))
    colour = (sized(digits[0][::4], 32, 32).reshape(50, 32, 32, 1) * tints).astype(np.uint8)
    wanted = load(pictures(colour)).rows()
    np.testing.assert_array_equal(load(write("a.npy", arrange(colour))).rows(), wanted)


@pytest.mark.parametrize(
    ("values", "flags", "wanted"),
    [
        (np.array([0, 1, 1, 0], np.uint8), {}, [0, 1, 1, 0]),
        (np.array([0, 1, 1, 0], bool), {}, [0, 1, 1, 0]),
        ([0.0, 51, 0, 153], {}, [0, 0.2, 0, 0.6]),
        ([-1, 0, 0.5, 1], {"rescale": True}, [0, 0.5, 0.75, 1]),
        ([-700, 0, 0.5, 900], {"any_range": True}, [-700, 0, 0.5, 900]),
        ([-1e200, 0, 0, 1e200], {"any_range": True}, [0, 0.5, 0.5, 1]),
    ],
)
def test_scaling(values, flags, wanted):
    np.testing.assert_allclose(load(write("a.npy", [values] * 3), **flags).rows()[0], wanted)


RAMP = np.tile(np.linspace(0, 1, 16), (3, 1))
BYTES = np.rint(255 * RAMP).astype(np.uint8)


@pytest.mark.parametrize(
    ("train", "flags", "test", "wanted"),
    [
        (BYTES, {}, RAMP, RAMP),
        (RAMP, {}, BYTES, RAMP),
        (BYTES, {}, BYTES // 17 * 4, RAMP * 60 / 255),
        (BYTES, {"any_range": True}, BYTES // 17 * 4, RAMP * 60 / 255),
        (BYTES, {"any_range": True}, BYTES * np.uint16(257), RAMP),
        (BYTES, {}, BYTES > 99, BYTES > 99),
        (BYTES, {"rescale": True}, RAMP / 2, RAMP / 2),
        (16 * RAMP, {"rescale": True}, 4 + 8 * RAMP, 0.25 + RAMP / 2),
        (2 * RAMP - 1, {"rescale": True}, RAMP, None),
        (16 * RAMP, {"rescale": True}, BYTES, None),
        (BYTES, {"any_range": True}, 16 * RAMP, None),
        (BYTES, {}, 2 * RAMP - 1, None),
        (RAMP / 255, {"any_range": True}, RAMP, None),
    ],
)
def test_test_images_get_the_training_scale_or_are_refused(train, flags, test, wanted):
    any_range = flags.get("any_range", False)
    training = load(write("a.npy", train), shape="4x4", **flags)
    settings = HeldOutSettings(test_data=write("b.npy", test))
    if wanted is None:
        with pytest.raises(InputError, match=r"b\.npy.*one scale"):
            load_held_out(settings, "test", None, training, any_range)
    else:
        found = load_held_out(settings, "test", None, training, any_range)
        np.testing.assert_allclose(found.rows(), wanted, atol=1e-6)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_a_picture_states_its_own_range(suffix, tmp_path):
    dark = BYTES // 17
    for name, picture in (("8", dark), ("16", dark * np.uint16(257))):
        (tmp_path / name).mkdir()
        wide = picture.astype(np.int32) if (name, suffix) == ("16", "pgm") else picture
        Image.fromarray(wide).save(f"{name}/a.{suffix}")
    for folder in ("8", "16", "."):
        np.testing.assert_allclose(load(folder).rows()[0], dark.ravel() / 255, atol=1e-6)


@pytest.mark.parametrize(("ink", "wanted"), [(255, RAMP), (0, 1 - RAMP)])
def test_ink_on_a_transparent_picture_shows(ink, wanted):
    picture = np.dstack([np.full((3, 16, 3), ink, np.uint8), BYTES])
    np.testing.assert_allclose(load(pictures([picture])).stacks[0][0] / 255, wanted, atol=0.005)


def test_a_turned_tiff_is_upright():
    Image.fromarray(np.rot90(BYTES).copy()).save("a.tif", tiffinfo={274: 6})
    np.testing.assert_array_equal(load(".").stacks[0][0], BYTES)


def test_class_folders_may_be_links(tmp_path):
    for name in ("elsewhere", "set", "set/cat"):
        (tmp_path / name).mkdir()
    pictures([BYTES], "elsewhere"), pictures([BYTES], "set/cat")
    (tmp_path / "set/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/cat/loop").symlink_to(tmp_path / "set")
    assert load("set").labels.tolist() == ["cat", "dog"]


def cells(items, *shape):
    return np.fromiter(items, object).reshape(shape or -1)


@pytest.mark.parametrize(
    ("form", "name"),
    [("grid", "a.mat"), *itertools.product(["cells", "structs", "strings"], ["a.mat", "a73.mat"])],
)
def test_matlab_cells_structs_and_words(form, name, digits):
    x, words = digits[0][::10].reshape(20, 28, 28), [f"n{'o' * y}" for y in np.arange(20) // 2]
    content = {
        "cells": {"images": cells(x), "names": cells(words)},
        "grid": {"dat": cells(x, 10, 2), "classlabels": cells(words[::2])},
        "structs": {"s": np.array([*zip(x, words, strict=True)], [("image", "O"), ("kind", "O")])},
        "strings": {"images": x, "labels": cells(words) if "73" in name else np.array(words)},
    }
    images = load(write(name, content[form]))
    np.testing.assert_array_equal(images.stacks[0], x)
    assert images.labels.tolist() == words


def test_a_sparse_v73_matrix(digits):
    x = csc_matrix(digits[0] / 255)
    with h5py.File(write("a73.mat", {"note": 1.0}), "a") as file:
        group = file.create_group("X")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(200))
        group.update(data=x.data, ir=x.indices.astype("u8"), jc=x.indptr.astype("u8"))
    np.testing.assert_allclose(load("a73.mat").rows(), x.toarray(), atol=1e-6)


def test_an_oversized_archive_is_refused_from_its_header():
    with zipfile.ZipFile("a.npz", "w") as archive, archive.open("x.npy", "w") as file:
        header = {"descr": "u1", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="the limit is"):
        load("a.npz")


def test_pictures_in_colour_with_transparency_in_class_folders(tmp_path):
    for name, colour in (("cat", (255, 0, 0, 255)), ("dog", (0, 0, 0, 0))):
        (tmp_path / name).mkdir()
        Image.new("RGBA", (5, 3), colour).save(f"{name}/a.PNG")
        write(f"{name}/._a.png", b"a resource fork")
    images = load(".")
    assert (images.shape, images.labels.tolist()) == ((3, 5), ["cat", "dog"])
    np.testing.assert_allclose(images.rows()[:, 0], [0.299, 1], atol=0.005)


def test_sixteen_bit_pictures_of_mixed_sizes():
    images = load(pictures([np.full((n, 4), 1000 * n, np.uint16) for n in (2, 3)]), any_range=True)
    assert [stack.max() for stack in images.stacks] == [2000, 3000]
    with pytest.raises(InputError, match="one size"):
        images.rows()


X = np.full((6, 784), 200, np.uint8)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"", "is empty"),
        ("a.mat", b"<html>" * 99, "not a MATLAB file"),
        ("a.mat", b"# Created by Octave 7.3.0\n", "save -v7"),
        ("a.mat", {"a": X, "s": {"b": X[:3]}}, r"--variable: a \(6 x 784\), s.b \(3 x 784\)"),
        ("a.mat", {"labels": np.arange(5), "text": "no"}, "no array or rows"),
        ("a.mat", {"data": X, "targets": np.eye(5)}, "5 labels for 6"),
        ("a.npz", {"x": X, "labels": np.arange(5)}, "5 labels for 6"),
        ("a.npz", {"data": X, "targets": np.full(6, 0.5)}, "--labels none"),
        ("a.npy", np.array([{}], object), "never unpickled"),
        ("a.npy", pickle.dumps(X), "is a pickle"),
        ("a.pkl.gz", pickle.dumps({"x": X}, protocol=0), "is a pickle"),
        ("a.txt", b"+1 3:1 11:0.5 14:1 \n-1 5:1 7:1\n", "is LIBSVM"),
        ("a.txt", b"0100110\r\n1100101\r\n", "bits with no separator"),
        ("a.wav", b"RIFF\x24\n\0\0WAVEfmt ", "is a WAV"),
        ("a.png", b"\x89PNG\r\n", "name a folder"),
        ("a.bin", b"\1\2\3\0\5", "nor any other format"),
        ("a.npy", X * np.nan, "NaN or infinity"),
        ("a.npy", X * np.inf, "NaN or infinity"),
        ("a.npy", X // 12, "16 to 16.*--rescale"),
        ("a.npy", X + 0.5, "--rescale"),
        ("a.npy", np.zeros((4, 8, 8, 5)), "2 or 3 axes"),
        ("a.zip", b"PK\3\4", "damaged"),
        ("a.idx", struct.pack(">HBB2I", 0, 8, 2, 10**6, 10**6), "the limit is"),
        ("a.csv", table(None, [0, 1, 2] * 2, X), "--labels first or --labels last"),
        ("a.csv", table(range(785), [0, 1, 2] * 2, X), "--labels first or --labels last"),
        ("a.csv", [['"1,234"', 5, 9, 2]] * 3, "decimals or thousands"),
        ("a.csv", [PIXELS, ["#N/A", *X[0][1:]], X[0]], "line 2.*N/A"),
        ("a.csv", [PIXELS], "no array or rows"),
        ("a.csv", [["label"], [1]], "no array or rows"),
        ("a.csv", [PIXELS, X[0], X[0][:-1]], "line 3.*783"),
        ("a.csv", [PIXELS, X[0], ["n/a", *X[0][1:]], X[0]], "line 3.*'n/a'"),
        (
            "a.csv",
            [["label", *PIXELS], [1, *X[0]], [2, *X[0]], ["Total", *X[0]]],
            "line 4 holds totals",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        load(write(name, content))
    assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mat", {"x": X}),
        ("a73.mat", {"x": X}),
        ("a.npy", X),
        ("a.npz", {"x": X}),
        ("a.idx", idx(X)),
        ("a.gz", idx(X)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_truncated_files(name, content, tmp_path):
    path = tmp_path / write(name, content)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        load(name)


def test_v73_without_its_reader_names_the_package(monkeypatch):
    monkeypatch.setattr(formats, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pymatreader"):
        load(write("a73.mat", {"x": X}))


def test_the_bundled_course_file_is_the_sorted_test_set():
    course = loadmat(ROOT / "data" / "digitRBM.mat")
    digest = hashlib.md5(np.rint(course["data"] * 255).astype(np.uint8).tobytes()).hexdigest()
    assert digest == "1d489cdfa5c2a22b89c53e2b2275db31"
    assert course["targets"].sum(axis=0)[:3].tolist() == [980, 1135, 1032]


@pytest.mark.parametrize(
    ("name", "flags", "shape", "classes"),
    [
        ("frey_rawface.mat", {}, (1965, 28, 20), 0),
        ("usps_test.mat", {"rescale": True}, (2007, 16, 16), 10),
        ("caltech101_silhouettes_28_split1.mat", {"variable": "val_data"}, (2264, 28, 28), 101),
        ("uspsDigits.mat", {"variable": "trainDigits"}, (7291, 16, 16), 10),
        ("digits_struct.mat", {}, (10_000, 28, 28), 10),
        ("kaggle_train_small.csv", {}, (229, 28, 28), 10),
    ],
)
def test_real_files_need_only_the_flags_that_they_ask_for(name, flags, shape, classes):
    path = shared(f"user-files/{name}")
    for flag in flags:
        with pytest.raises(InputError, match=f"--{flag}"):
            load(path)
    images = load(path, **flags)
    assert images.stacks[0].shape == shape
    assert (0 if images.labels is None else len(set(images.labels))) == classes


def test_real_natural_scenes():
    with zipfile.ZipFile(shared("user-files/hyvarinenBookImages.zip")) as archive:
        archive.extractall()
    assert len(load("hyvarinenBookImages", any_range=True).stacks) == 13


def test_one_variable_for_each_class(digits):
    x, y = digits
    write("a.mat", {f"{part}{c}": x[y == c][:n] for c in range(10) for part, n in PARTS.items()})
    with pytest.raises(InputError, match=r"--variable.*\*"):
        load("a.mat")
    training = load("a.mat", variable="train*")
    np.testing.assert_array_equal(training.stacks[0].reshape(200, -1), x)
    np.testing.assert_array_equal(training.labels, y)
    test = load_held_out(
        HeldOutSettings(data="a.mat", test_variable="test*"), "test", None, training
    )
    assert test.labels.tolist() == np.repeat(range(10), 3).tolist()


@pytest.mark.parametrize("variable", ["train/x", "/train/x", "train.x"])
def test_hdf5_with_groups(variable, digits):
    x, words = digits[0].reshape(-1, 28, 28), [f"é{y}" for y in digits[1]]
    with h5py.File("a.h5", "w") as file:
        file.update({"train/x": x, "train/y": words, "test/x": x[::-1], "test/y": words[::-1]})
    images = load("a.h5", variable=variable)
    np.testing.assert_array_equal(images.stacks[0], x)
    assert images.labels.tolist() == words


def test_pictures_are_known_by_their_content(digits):
    x = digits[0][:2].reshape(2, 28, 28)
    for picture, name in zip(x, ("subject01.happy", "subject01.sad"), strict=True):
        Image.fromarray(picture).save(name, "GIF")
    write("Readme.txt", b"Pictures of faces")
    np.testing.assert_array_equal(load(".").stacks[0], x)


def test_masks_of_0_and_1_are_black_and_white():
    mask = (BYTES > 99).astype(np.uint8)
    np.testing.assert_array_equal(load(pictures([mask, 0 * mask])).rows()[0], mask.ravel())


@pytest.mark.parametrize("flag", [{"transpose": True}, {"ignore": "1"}, {"header": True}])
def test_a_flag_that_a_folder_has_no_use_for_is_refused(flag):
    with pytest.raises(InputError, match=f"--{next(iter(flag))} does not apply"):
        load(pictures([BYTES]), **flag)


@pytest.mark.parametrize("name", ["img {}.png", "img {}", "set/img {}.png"])
@pytest.mark.parametrize("header", [["filename", "kind"], None])
@pytest.mark.parametrize("classes", [[0, 1, 2], ["a", "b", "c"]])
def test_a_file_of_labels_is_matched_by_file_name(name, header, classes, rng, tmp_path):
    (tmp_path / "set").mkdir()
    pictures([BYTES] * 30, "set")
    labels, order = rng.choice(classes, 30), rng.permutation(30)
    rows = table(header, [name.format(i) for i in order], labels[order])
    np.testing.assert_array_equal(load("set", labels=write("y.csv", rows)).labels, labels)
    with pytest.raises(InputError, match=rf"no row for img {order[-1]}\b"):
        load("set", labels=write("y.csv", [*rows[:-1], ["other.png", classes[0]]]))


def video(digits, frames):
    scene = np.tile(digits[0][0].reshape(28, 28), (3, 4))
    return np.array([np.roll(scene, t // 10, 1)[:48, :64] for t in range(frames)])


@pytest.mark.parametrize("frames", [30, 100])
@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
@pytest.mark.parametrize("axis", [0, -1])
def test_video_frames_are_not_cut_another_way(frames, name, axis, digits):
    write(name, {"x": np.moveaxis(stack := video(digits, frames), 0, axis)})
    with pytest.raises(InputError, match=f"--shape 48x64 for {frames}"):
        load(name)
    np.testing.assert_array_equal(load(name, shape="48x64").stacks[0], stack)


@pytest.mark.parametrize("opaque", [False, True])
def test_one_photograph_is_one_picture(opaque, digits):
    grey = np.kron(digits[0][0].reshape(28, 28), np.ones((4, 4), np.uint8))
    photograph = np.dstack([grey] * 3 + [0 * grey + 255] * opaque)
    np.testing.assert_array_equal(load(write("a.npy", photograph)).stacks[0], [grey])


@pytest.mark.parametrize("stray", [99, 200])
@pytest.mark.parametrize("rows", [1, 30])
def test_a_stray_number_does_not_change_the_unit_of_a_test_file(stray, rows, rng):
    bits = rng.integers(2, size=(30, 20))
    training = load(write("a.npy", bits))
    bits[rows - 1, 5] = stray
    settings = HeldOutSettings(test_data=write("b.npy", bits[:rows]))
    with pytest.raises(InputError, match=rf"{stray} \(in sample {rows}\)"):
        load_held_out(settings, "test", None, training)


@pytest.mark.parametrize(
    ("train", "rows"), [(BYTES, [BYTES[0], RAMP[0] / 2]), (RAMP, [BYTES[0], BYTES[0] > 99])]
)
def test_rows_in_two_units_are_refused(train, rows):
    training = load(write("a.npy", train), shape="4x4")
    with pytest.raises(InputError, match="one scale"):
        load_held_out(HeldOutSettings(test_data=write("b.npy", rows)), "test", None, training)


def test_small_counts_are_divided_alone_as_in_their_batch(rng):
    counts = np.vstack([rng.integers(2, size=(2, 12)), rng.integers(200, size=(50, 12))])
    training = load(write("a.npy", counts))
    alone = load_held_out(
        HeldOutSettings(test_data=write("b.npy", counts[:2])), "test", None, training
    )
    np.testing.assert_array_equal(alone.rows(), training.rows()[:2])


def test_true_and_false(digits):
    bits = digits[0] > 127
    np.testing.assert_array_equal(load(write("a.csv", table(None, bits))).rows(), bits)


def test_a_real_cell_array():
    images = load(shared("user-files/binaryalphadigs.mat"))
    assert images.stacks[0].shape == (1404, 20, 16)
    assert images.labels[[0, 38, 39, -1]].tolist() == ["0", "0", "1", "Z"]


@pytest.mark.parametrize("part", ["train", "valid", "test"])
@pytest.mark.parametrize(("name", "bits"), [("dna", 180), ("mushrooms", 112), ("nips", 500)])
def test_real_vectors(name, bits, part):
    assert load(shared(f"density/{name}.{part}.data")).shape == (1, bits)


def test_columns_that_are_named_by_words_are_all_kept(rng):
    bits = rng.integers(2, size=(9, 5))
    words = ["profile", "sympathy", "grid", "layer", "unit"]
    np.testing.assert_array_equal(load(write("a.csv", table(words, bits))).rows(), bits)
