"""What a student writes in each lab, and the starter's files that follow from that."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lab_common.errors import InputError
from lab_common.starter.blanking import MARKER, Blank, without_answers


class Step(NamedTuple):
    file: str
    function: str
    task: str
    uses: tuple[str, ...] = ()  # earlier steps, though the lab reaches this one before them


class Assignment(NamedTuple):
    title: str
    steps: list[Step]  # in the order in which to write them
    given: list[str]  # the other functions of the steps' files that hold no answer


RBM = Assignment(
    "Lab 1: the restricted Boltzmann machine",
    [
        Step(
            "lab_rbm/model.py",
            "p_hidden",
            "Return each hidden unit's probability of being on, (n, nhidden), for the images v, "
            "(n, nvisible). You may use sigmoid.",
        ),
        Step(
            "lab_rbm/model.py",
            "p_visible",
            "Return each pixel's probability of being on, (n, nvisible), for the hidden states h, "
            "(n, nhidden).",
        ),
        Step(
            "lab_rbm/cd_k.py",
            "gibbs_step",
            "From the hidden probabilities p_h, reconstruct the images. Return the "
            "reconstruction's probabilities, its binary states and its hidden probabilities. "
            "sample(p, rng) draws bits.",
        ),
        Step(
            "lab_rbm/cd_k.py",
            "cd_k",
            "Contrastive divergence on a block of grey images, (n, nvisible). Return "
            "RBM(delta_M, delta_visible, delta_hidden), each summed over the images, and the "
            "total_error of the binary input and its first reconstruction. Start with k = 1; "
            "other k are the bonus.",
            uses=("p_hidden", "p_visible", "gibbs_step"),
        ),
    ],
    given=["initial_rbm", "pixel_log_odds", "stable_rate", "total_error", "sum_over_images"],
)
RICA = Assignment(
    "Lab 2: reconstruction ICA",
    [
        Step(
            "lab_rica/zca2.py",
            "zca2",
            "Whiten the patches, (n, pixels), by ZCA with the regulariser epsilon, and keep every "
            "component. Return the whitened patches and the whitening matrix, (pixels, pixels).",
        ),
        Step(
            "lab_rica/soft_ica_cost.py",
            "soft_ica_cost",
            "Return the handout's cost, summed over the patches, (n, pixels), and its gradient "
            "in the shape of W. Start with project_rows, and pass the gradient back through "
            "project_rows_gradient.",
        ),
    ],
    given=["project_rows", "project_rows_gradient"],
)


def starter_code(
    assignment: Assignment, files: Iterable[tuple[str, bytes]]
) -> Iterator[tuple[str, bytes]]:
    """The lab's real files, with each step's function emptied."""
    for name, contents in files:
        if steps := [step for step in assignment.steps if step.file == name]:
            source = contents.decode("utf-8-sig")
            for step in steps:
                if not re.search(rf"^def {step.function}\(", source, re.MULTILINE):
                    raise InputError(f"{name} does not define {step.function}, which is a step")
            blanks = {step.function: Blank(step.task, _message(assignment, step)) for step in steps}
            contents = without_answers(source, blanks, assignment.given).encode()
        yield name, contents


def _message(assignment: Assignment, step: Step) -> str:
    message = f"Write {step.function} in {step.file}, at {MARKER}."
    if earlier := [s for s in assignment.steps if s.function in step.uses]:
        others = " and ".join(s.function for s in earlier[1:])
        first = f"{earlier[0].function} in {earlier[0].file}"
        message += f" If you have not yet, first write {first}, then {others}."
    return message


def starter_page(assignment: Assignment, script: str) -> str:
    """In place of the lab's own page, which derives the answers."""
    steps = "\n".join(
        f"{number}. `{step.function}` in `{step.file}`. {step.task}"
        for number, step in enumerate(assignment.steps, start=1)
    )
    return f"""# {assignment.title}

```
pip install numpy scipy matplotlib
python {script}
```

Read `{script}` first. It stops at each function that you have not written yet. Write these, in
this order, where it says `{MARKER}`:

{steps}

Images and patches are rows. The settings are variables at the top of the script. Each run saves
its figures in a new folder under `results/`.

If your course gives you the checker, run it on this folder as it stands.
"""
