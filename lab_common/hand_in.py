"""Build the zip that the course asks for, with self-contained lab1/ (RBM) and lab2/ (RICA).

With --starter, it holds the labs as students get them, with the answers removed.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from modulefinder import ModuleFinder
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lab_common.errors import InputError
from lab_common.reading.images import bundled
from lab_common.running.console import say, script
from lab_common.running.new_file import require_new
from lab_common.running.run_folder import whole_file
from lab_common.starter.assignments import RBM, RICA, Assignment, starter_code, starter_page
from lab_common.starter.blanking import MARKER

ROOT = Path(__file__).resolve().parents[1]
DOCS = (
    ROOT / "lab_data" / "docs" if (ROOT / "lab_data").is_dir() else ROOT / "docs"
)  # as in a wheel
WORKBENCH_HEADING = "\n## With the workbench\n"  # The rest of a lab's page needs the whole project.


class Lab(NamedTuple):
    folder: str
    script: str
    length: str  # the script's variable that says how long it trains
    data: str
    page: str
    assignment: Assignment


LABS = [
    Lab("lab1", "lab_rbm/rbm.py", "maxepoch", "digitRBM.mat", "rbm.md", RBM),
    Lab("lab2", "lab_rica/run_soft_ica.py", "maxiter", "mnist_train.mat", "rica.md", RICA),
]


def code_files(lab: Lab) -> Iterator[tuple[str, bytes]]:
    """The script and all of the project's files that it imports, a student's own included."""
    main = ROOT / lab.script
    yield main.name, main.read_bytes()
    left_out = ["numpy", "scipy", "matplotlib", f"{main.parent.name}.workbench"]
    imports = ModuleFinder([str(main.parent), str(ROOT)], excludes=left_out)
    try:
        imports.run_script(str(main))
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    for name, module in sorted(imports.modules.items()):
        file = vars(module)["__file__"]
        if name == "__main__" or file is None:
            continue
        # `import helpers` looks beside the script, and `import lab_rbm.helpers` in the package.
        beside = not name.startswith("lab_") and Path(file).is_relative_to(main.parent)
        yield (
            Path(file).relative_to(main.parent if beside else ROOT).as_posix(),
            Path(file).read_bytes(),
        )


def data_files(lab: Lab) -> Iterator[tuple[str, bytes]]:
    """The data with its credit."""
    yield f"data/{lab.data}", bundled(lab.data).read_bytes()
    yield "data/README.md", _without_the_workbench(bundled("README.md")).encode()


def solved_files(lab: Lab) -> Iterator[tuple[str, bytes]]:
    """The code, and the lab's page with its figures."""
    yield from code_files(lab)
    page = _without_the_workbench(DOCS / lab.page).replace(lab.script, Path(lab.script).name)
    yield "README.md", page.encode()
    for name in sorted(set(re.findall(r"figures/\w+\.png", page))):
        yield name, (DOCS / name).read_bytes()


def starter_files(lab: Lab) -> Iterator[tuple[str, bytes]]:
    yield from starter_code(lab.assignment, code_files(lab))
    yield "README.md", starter_page(lab.assignment, Path(lab.script).name).encode()


def _without_the_workbench(page: Path) -> str:
    return page.read_text("utf-8").partition(WORKBENCH_HEADING)[0]


def try_out(lab: Lab, folder: Path, starter: bool) -> None:
    """Run two steps of the unzipped lab, in a process that is not told where the project is.
    A starter must get as far as asking for its first function."""
    name = Path(lab.script).stem
    code = f"import {name} as lab; lab.{lab.length} = 2; lab.main()"
    run = subprocess.run(
        [sys.executable, "-E", "-c", code], cwd=folder, capture_output=True, check=False
    )
    lines = run.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
    if not (MARKER in lines[-1] if starter else run.returncode == 0):
        raise InputError(f"{lab.folder} does not run from the zip: {lines[-1]}")


@script()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the file to write, which must be new")
    parser.add_argument("--starter", action="store_true", help=f"put {MARKER} for each answer")
    flags = parser.parse_args(argv)
    target, lab_files = flags.zip, starter_files if flags.starter else solved_files
    require_new(target)

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "labs.zip")
        with ZipFile(draft, "w", ZIP_DEFLATED) as archive:
            for lab in LABS:
                for name, contents in (*lab_files(lab), *data_files(lab)):
                    archive.writestr(f"{lab.folder}/{name}", contents)
        shutil.unpack_archive(draft, scratch)
        for lab in LABS:
            try_out(lab, Path(scratch, lab.folder), flags.starter)
        with whole_file(target) as file:
            file.write(draft.read_bytes())
    tried = "ran both labs up to their first blank" if flags.starter else "ran both labs from it"
    say(f"Wrote {target}, and {tried}: lab1/rbm.py and lab2/run_soft_ica.py.")


if __name__ == "__main__":
    main()
