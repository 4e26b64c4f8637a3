"""Build the zip that the course asks for, with self-contained lab1/ (RBM) and lab2/ (RICA).

Usage: python -m lab_common.hand_in labs.zip
"""

import argparse
import re
from collections.abc import Iterator
from modulefinder import ModuleFinder
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from lab_common.errors import InputError
from lab_common.running.console import say, script
from lab_common.running.run_folder import whole_file

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = ROOT / "lab_common" if (ROOT / "lab_common" / "data").is_dir() else ROOT  # If installed.
LABS = {
    "lab1": ("lab_rbm/rbm.py", "digitRBM.mat", "rbm.md"),
    "lab2": ("lab_rica/run_soft_ica.py", "mnist_train.mat", "rica.md"),
}


def lab_files(main_script: str, data: str, page: str) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each file in one lab's folder."""
    yield Path(main_script).name, (ROOT / main_script).read_bytes()
    imports = ModuleFinder([str(ROOT)])
    for each, *_ in LABS.values():  # One lab_common serves both labs, if one interpreter runs them.
        imports.run_script(str(ROOT / each))
    for name, module in sorted(imports.modules.items()):
        if name.startswith(("lab_common", Path(main_script).parent.name)):
            path = Path(vars(module)["__file__"])
            yield path.relative_to(ROOT).as_posix(), path.read_bytes()
    for name in (data, "README.md"):
        yield f"data/{name}", (EXTRAS / "data" / name).read_bytes()

    text = (EXTRAS / "docs" / page).read_text("utf-8").replace(main_script, Path(main_script).name)
    # The other scripts and pages stay behind: their commands go, and links become plain words.
    text = re.sub(r"(?m)^python lab_.*\n", "", text)
    yield "README.md", re.sub(r"\[([^]]+)\]\([\w./-]+\.md[^)]*\)", r"\1", text).encode()
    for name in sorted(set(re.findall(r"figures/\w+\.png", text))):
        yield name, (EXTRAS / "docs" / name).read_bytes()


@script()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path, help="the file to write, which must be new")
    target = parser.parse_args().zip
    if target.exists():
        raise InputError(f"{target} exists: remove it or choose another name")
    if not target.parent.is_dir():
        raise InputError(f"the folder {target.parent} does not exist")
    with whole_file(target) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for lab, parts in LABS.items():
            for name, contents in lab_files(*parts):
                archive.writestr(f"{lab}/{name}", contents)
    say(f"Wrote {target}. The grader runs lab1/rbm.py and lab2/run_soft_ica.py.")


if __name__ == "__main__":
    main()
