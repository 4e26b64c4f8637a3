"""Build the zip that the course asks for, with self-contained lab1/ (RBM) and lab2/ (RICA).

Usage: python -m lab_common.hand_in labs.zip
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from lab_common.console import say, script
from lab_common.errors import InputError
from lab_common.images import bundled
from lab_common.run_folder import whole_file

ROOT = Path(__file__).resolve().parents[1]
LABS = {
    "lab1": ("lab_rbm", "rbm.py", "digitRBM.mat"),
    "lab2": ("lab_rica", "run_soft_ica.py", "mnist_train.mat"),
}


def lab_files(package: str, main_script: str, data: str) -> Iterator[tuple[Path, str]]:
    """Each file of one lab, with its place in that lab's folder."""
    yield ROOT / package / main_script, main_script
    for folder in (package, "lab_common"):
        for path in sorted((ROOT / folder).glob("*.py")):
            yield path, f"{folder}/{path.name}"
    # Both labs carry the test digits: self_taught.py scores on them.
    for name in sorted({data, "digitRBM.mat", "README.md"}):
        yield bundled(name), f"data/{name}"


@script()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the file to write, which must be new")
    target = parser.parse_args().zip
    if target.exists():
        raise InputError(f"{target} exists: remove it or choose another name")
    if not target.parent.is_dir():
        raise InputError(f"the folder {target.parent} does not exist")
    with (
        whole_file(target) as file,
        ZipFile(file, "w", ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for lab, contents in LABS.items():
            for path, name in lab_files(*contents):
                archive.write(path, f"{lab}/{name}")
    say(f"Wrote {target}. The grader runs lab1/rbm.py and lab2/run_soft_ica.py.")


if __name__ == "__main__":
    main()
