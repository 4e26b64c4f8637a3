"""Lab 1: train a binary restricted Boltzmann machine on digits by contrastive divergence.

With no options this is the handout's algorithm. The learning rule itself is in cd_k.py.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

if __name__ == "__main__":
    sys.path.insert(1, str(Path(__file__).resolve().parents[1]))

from lab_common.console import progress, script
from lab_common.run_folder import new_run
from lab_common.settings import NOT_NEGATIVE, POSITIVE, HeldOutSettings, given_flags
from lab_rbm import report
from lab_rbm.inputs import load_inputs
from lab_rbm.model import initial_rbm
from lab_rbm.storage import ModelSaver
from lab_rbm.training import train


@dataclass(frozen=True, kw_only=True)
class Settings(HeldOutSettings):
    """Edit the values below, or give them as flags.

    nhidden: hidden units
    maxepoch: passes through the data; 0 only evaluates
    k: Gibbs steps in CD-k
    learning_rate: multiplies the mean over a batch, so the handout's epsilon is this over the
        batch size (default: chosen to suit nhidden and the images)
    zero_biases: start the visible biases at 0, as in the handout, not at the pixels' log-odds
    from_: a model.mat to start from; it sets nhidden (default: small random weights)
    binarise: sample grey pixels afresh each epoch, or cut them at 0.5
    likelihood: score models of over 16 units too: exactly up to 20, then by AIS and reverse AIS;
        --test-data implies it
    ais_steps: temperatures in AIS; more take longer and narrow its gap to reverse AIS
    recipe: tuned sets maxepoch, k, the rate and the next five settings; your flags still win
    batch_size: images per update, shuffled (default: all of them, as in the handout)
    persistent: keep the Gibbs chains running between updates
    centred: use the centred gradient
    rmsprop: scale the gradient by RMSProp, and let the rate fall to zero
    weight_decay: strength of the L2 penalty on the weights
    sampled_statistics: use hidden samples in the statistics, to see why probabilities are better
    """

    nhidden: int = 10
    # The handout suggests 10 to 20, but an epoch is one update, and 20 updates learn little.
    maxepoch: int = 200
    k: int = 1
    learning_rate: float | None = None
    zero_biases: bool = False
    from_: str | None = None
    binarise: Literal["sample", "threshold"] = "sample"

    likelihood: bool = False
    ais_steps: int = 10_000

    # Beyond the handout.
    recipe: Literal["handout", "tuned"] = "handout"
    batch_size: int | None = None
    persistent: bool = False
    centred: bool = False
    rmsprop: bool = False
    weight_decay: float = 0.0
    sampled_statistics: bool = False

    LIMITS: ClassVar = {
        "nhidden": (1, 10_000),
        "maxepoch": (0, 1_000_000),
        "k": (1, 10_000),
        "learning_rate": POSITIVE,
        "ais_steps": (100, 10_000_000),
        "batch_size": (1, 1_000_000_000),
        "weight_decay": NOT_NEGATIVE,
    }


@script()
def main() -> None:
    given = given_flags(Settings, __doc__)
    settings, data = load_inputs(Settings(**given), given)
    rng = np.random.default_rng(settings.seed)
    start = data.start or initial_rbm(data.images, settings.nhidden, settings.zero_biases, rng)

    with new_run("rbm", settings) as run:
        report.say_plan(settings, data)
        saver = ModelSaver(run, data.preparation, settings.binarise)

        rbm, total_errors = start, []
        with run.until_interrupted(), progress(settings.maxepoch, "epoch") as advance:
            for rbm, total_error in train(start, data.images, settings, rng):
                total_errors.append(total_error)
                saver.save_if_due(rbm, total_errors)
                advance(f"total error {total_error:.1f}")
        saver.save(rbm, total_errors)

        report.save_figures(run, rbm, total_errors, data, settings, rng)
        report.summarise(run, start, rbm, total_errors, data)
        if not run.interrupted:
            with run.until_interrupted():
                report.score(run, rbm, data, settings)


if __name__ == "__main__":
    main()
