"""The rules that the manual states for rates, updates, checkpoints and trials."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from textbook import random_rbm

from lab_common.reading.pixel_format import PixelFormat
from lab_common.running.training_log import Started, Step, Trial
from lab_rbm import api
from lab_rbm.model import RBM, stable_rate
from lab_rbm.workbench import training
from lab_rbm.workbench.evaluation import harm
from lab_rbm.workbench.evaluation.monitor import Monitor, plan_checkpoints
from lab_rbm.workbench.models.method import Method, Progress
from lab_rbm.workbench.models.trained import Checkpoint, Model
from lab_rbm.workbench.recipes import tuned, tuning
from lab_rbm.workbench.recipes.choosing import choose_method
from lab_rbm.workbench.recipes.history import Job
from lab_rbm.workbench.recipes.refinements import Rule, Statistics


def job_for(data, method, progress=None, **rest):
    rng = np.random.default_rng(0)
    return Job(
        data=data,
        method=method,
        progress=progress or Progress(),
        rng=rng,
        pixel_format=PixelFormat(),
        **rest,
    )


@pytest.mark.parametrize(
    ("brightness", "nhidden", "rate"), [(0.1, 10, 0.3), (0.1, 500, 0.1), (0.5, 10, 0.16)]
)
def test_the_plain_rate_is_the_least_of_its_three_limits(brightness, nhidden, rate):
    assert stable_rate(np.full(1000, brightness), nhidden) == rate


def test_many_refined_updates_follow_the_textbook(rng):
    method = Method(
        maxepoch=130,
        learning_rate=0.01,
        rmsprop=True,
        averaged=True,
        weight_decay=0.2,
        l1_decay=0.1,
    )
    rbm = random_rbm(5, 3, rng)
    M, mean, mean_square = rbm.M.astype(float), rbm.M.astype(float), 0
    rule = Rule(rbm, job_for(np.zeros((4, 5), np.float32), method))
    for done in range(130):
        statistics = Statistics(images=4, chains=2, nvisible=5, nhidden=3)
        v = statistics.v[:] = rng.random((6, 5)) * [1, 1, 1, 1, 0.001]  # One pixel is rare.
        h = statistics.h[:] = rng.random((6, 3))
        rule.update_in_place(rbm, statistics)

        rate = 0.01 * (0.03 + 0.97 * (1 - done / 130) ** 2)
        refreshed = done < 8 or done % 8 == 0
        if refreshed:
            decay = rate * (0.2 * M + 0.1 * np.sign(M))
        step = rate * (v[:4].T @ h[:4] / 4 - v[4:].T @ h[4:] / 2) - decay
        if refreshed:
            memory = min(0.95, done / (done + 1))
            mean_square = memory * mean_square + (1 - memory) * ((step / rate) ** 2 + 0.003**2)
        M = M + step / np.sqrt(mean_square)
        every = 1 if done + 1 < 100 else 8
        if (done + 1) % every == 0:
            mean += min(1, every / ((1 / 8 + 0.03) * (done + 1))) * (M - mean)
    np.testing.assert_allclose(rbm.M, M, atol=1e-4)
    np.testing.assert_allclose(rule.average.M, mean, atol=1e-4)


def test_the_rate_at_the_end_of_a_large_run_and_in_a_stream(rng):
    job = job_for(
        np.zeros((4, 400)), Method(maxepoch=9, learning_rate=0.6, rmsprop=True), Progress(4, 9)
    )
    rbm = random_rbm(400, 200, rng)
    assert Rule(rbm, job).rate() == pytest.approx(0.6 * 1600 / 80_000)
    assert Rule(rbm, job, endless=True).rate() == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("nhidden", "first", "epochs", "ais_steps"),
    [
        (10, 0, range(25, 201, 25), 194),
        (16, 40, [80, 120, 160, 200], 280),
        (50, 100, [150, 200], 291),
    ],
)
def test_checkpoints_are_evenly_spaced_and_share_seven_percent_of_the_work(
    nhidden, first, epochs, ais_steps
):
    plan = plan_checkpoints(Method(nhidden=nhidden, maxepoch=200, k=1), first, (10_000, 784))
    assert plan == (set(epochs), pytest.approx(ais_steps, abs=1))


def test_overfitting_is_the_latest_lead_as_a_share_of_the_score(small):
    monitor = Monitor(small, small, None, plan_checkpoints(Method(), 0, small.shape))
    monitor.curve = [Checkpoint(0, -9, -9, 0), Checkpoint(1, -9, -9, 0), Checkpoint(2, -36, -40, 0)]
    assert monitor.overfitting() == pytest.approx(0.1)


@pytest.mark.parametrize("epochs_done", [0, 1])
def test_trials_are_whole_unseen_runs_from_the_users_start(epochs_done, small, rng, monkeypatch):
    runs, events, run_once = [], [], tuned.run_once
    monkeypatch.setattr(
        tuned, "run_once", lambda job, start: runs.append((job, start)) or run_once(job, start)
    )
    monkeypatch.setattr(Monitor, "overfitting", lambda monitor: 1.0)
    monkeypatch.setattr(tuning, "SHORTEST_TRIAL", 0)
    monkeypatch.setattr(tuning, "MOST_WORK", 3.5 * 4 * 100 * 3)  # Three and a half runs.
    data, start = small.astype(np.float32), random_rbm(100, 3, rng, scale=0.1)
    method, progress = choose_method({"recipe": "tuned", "nhidden": 3, "maxepoch": 4}, data)
    training.fit(
        job_for(data, method, replace(progress, epochs_done=epochs_done), report=events.append),
        Model(start),
    )

    assert [type(event) for event in events] == [Started, *[Step] * (4 - epochs_done), *[Trial] * 3]
    decays = [(job.method.weight_decay, job.method.l1_decay) for job, _ in runs[1:]]
    np.testing.assert_allclose(decays, np.array([(0.1, 3.6), (14, 2)]) / 200)
    assert all(job.epochs_left == 4 for job, _ in runs[1:])
    assert all(each is (None if epochs_done else start) for _, each in runs[1:])
    last = events[-1]
    assert last.state.progress.open_to_trial
    assert last.state.learning["trials"][-1] == {**last.settings, "held_out": last.held_out_score}


def test_the_tuned_recipe_turns_every_refinement_on_and_takes_a_few_rows(small):
    model = api.fit(small[:5], recipe="tuned", maxepoch=2, batch_size=3)
    method = model.method
    assert (method.persistent, method.centred, method.rmsprop, method.averaged) == (True,) * 4
    assert (method.chains, model.learning["held_out_rows"]) == (3, 5)


def test_the_reconstruction_score_is_a_log_probability(rng):
    rbm = RBM(*(p.astype(float) for p in random_rbm(5, 3, rng)))
    v = (rng.random((7, 5)) < 0.5).astype(float)
    p_v = expit(expit(v @ rbm.M + rbm.hidden_bias) @ rbm.M.T + rbm.visible_bias)
    wanted = np.log(np.where(v, p_v, 1 - p_v)).sum(axis=1).mean()
    assert harm._reconstruction_score(rbm, v) == pytest.approx(wanted)
