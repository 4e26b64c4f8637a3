import gzip
import hashlib
import pickle
import struct
import zipfile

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
from lab_common.reading.images import load_images, load_test_images
from lab_common.reading.layout import as_stack
from lab_common.running.settings import HeldOutSettings

PIXELS = [f"pixel{i}" for i in range(784)]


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
    "first": lambda x, y: load(write("a.csv", table(None, y, x)), labels="first"),
    "last": lambda x, y: load(write("a.txt", table(None, x, y), sep="  "), labels="last"),
}
UNLABELLED = {
    "float32": lambda x: load(write("a.npy", x / np.float32(255))),
    "columns": lambda x: load(write("a.npy", x.T)),
    "stack last": lambda x: load(write("a.mat", {"s": np.moveaxis(x.reshape(-1, 28, 28), 0, -1)})),
    "one channel": lambda x: load(write("a.npy", x.reshape(-1, 28, 28, 1))),
    "transposed": lambda x: load(write("a.npy", by_column(x)), transpose=True),
    "beside a mean": lambda x: load(write("a.npz", {"x": x, "mean": x.mean(axis=0).round()})),
    "bare csv": lambda x: load(write("a.csv", table(None, x))),
    "numbered csv": lambda x: load(write("a.csv", table(range(784), x))),
    "sorted columns": lambda x: load(
        write("a.csv", table(sorted(PIXELS), x[:, np.argsort(PIXELS)]))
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
    np.testing.assert_array_equal(as_stack(stored, (height, width), None, transpose, None), stack)


@pytest.mark.parametrize(
    ("stored", "count", "wanted"),
    [
        ((784, 400), None, (400, 28, 28)),
        ((7, 400), None, (7, 20, 20)),
        ((400, 100), 100, (100, 20, 20)),
        ((400, 100), None, None),
        ((400, 7), None, None),
        ((784, 784), None, None),
        ((5, 5, 5), None, None),
        ((9, 6, 5), None, None),
        ((9, 6, 5), 5, (5, 9, 6)),
        ((9, 30), 9, None),
    ],
)
def test_layout_without_a_shape(stored, count, wanted):
    if wanted:
        assert as_stack(np.zeros(stored), None, count, False, None).shape == wanted
    else:
        with pytest.raises(InputError, match="--shape"):
            as_stack(np.zeros(stored), None, count, False, None)


@pytest.mark.parametrize(
    ("values", "flags", "wanted"),
    [
        (np.array([0, 1, 1, 0], np.uint8), {}, [0, 1, 1, 0]),
        (np.array([0, 1, 1, 0], bool), {}, [0, 1, 1, 0]),
        ([0.0, 51, 0, 153], {}, [0, 0.2, 0, 0.6]),
        ([-1, 0, 0.5, 1], {"rescale": True}, [0, 0.5, 0.75, 1]),
        ([-7, 0, 0.5, 900], {"any_range": True}, [-7, 0, 0.5, 900]),
        ([-1e200, 0, 0, 1e200], {"any_range": True}, [0, 0.5, 0.5, 1]),
    ],
)
def test_scaling(values, flags, wanted):
    np.testing.assert_allclose(load(write("a.npy", [values] * 3), **flags).rows()[0], wanted)


def test_test_images_are_rescaled_as_the_training_images_were():
    settings = HeldOutSettings(
        data=write("a.npy", [[0, 4, 8, 16]] * 3),
        test_data=write("b.npy", [[4, 8, 8, 12]] * 3),
        rescale=True,
    )
    assert load_test_images(settings, None, load_images(settings, None)).rows()[0].tolist() == [
        0.25,
        0.5,
        0.5,
        0.75,
    ]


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
        ("a.mat", {"labels": np.arange(5), "text": "no"}, "no array can be the images"),
        ("a.mat", {"data": X, "targets": np.eye(5)}, "5 labels for 6"),
        ("a.npz", {"x": X, "labels": np.arange(5)}, "5 labels for 6"),
        ("a.npz", {"data": X, "targets": np.full(6, 0.5)}, "--labels none"),
        ("a.npy", np.array([{}], object), "Object arrays"),
        ("a.npy", pickle.dumps(X), "not a NumPy file"),
        ("a.npy", X * np.nan, "NaN or infinity"),
        ("a.npy", X * np.inf, "NaN or infinity"),
        ("a.npy", X // 12, "16 to 16.*--rescale"),
        ("a.npy", X + 0.5, "--rescale"),
        ("a.npy", np.zeros((4, 8, 8, 3)), "2 or 3 axes"),
        ("a.zip", b"PK\3\4", "unzip"),
        ("a.idx", struct.pack(">HBB2I", 0, 8, 2, 10**6, 10**6), "the limit is"),
        ("a.csv", table(None, range(6), X), "--labels first or --labels last"),
        ("a.csv", table(range(785), range(6), X), "--labels first or --labels last"),
        ("a.csv", [PIXELS], "no rows"),
        ("a.csv", [["label"], [1]], "no columns of pixels"),
        ("a.csv", [["My digits", *[""] * 783], X[0]], "title"),
        ("a.csv", [PIXELS, X[0], X[0][:-1]], "line 3.*783"),
        ("a.csv", [PIXELS, X[0], ["n/a", *X[0][1:]], X[0]], "line 3.*'n/a'"),
        ("a.csv", [["My digits"], PIXELS, X[0]], "one header line"),
        ("a.csv", [["label", *PIXELS], [1, *X[0]], ["Total", *X[0]]], "'Total' is not a number"),
        ("a.csv", "a,b".encode("utf-16"), "UTF-8"),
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
        ("frey_rawface.mat", {"shape": "28x20"}, (1965, 28, 20), 0),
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
