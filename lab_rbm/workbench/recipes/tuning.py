"""Every constant of the tuned recipe, with its reason. docs/recipes.md gives the rules in words.

n is the number of training rows, and m the number of hidden units.
"""

# Held-out rows.
SPLIT_SEED = 2012  # Fixed, so that a run that is continued holds out the same rows.
ONE_ROW_IN = 10  # is held out, which leaves most of a small data set to learn from,
MOST_HELD_OUT = 1000  # but more than this many would not change which model is kept.

# The length of a run: UPDATES_SCALE * n ** ROWS_POWER * m ** UNITS_POWER updates.
UPDATES_SCALE = 100
ROWS_POWER = 0.5  # More rows repay more updates, but small data still needs many.
UNITS_POWER = 0.1  # More units repay only a few more.
BATCH_SIZE = 200  # Smaller batches spend their time on passes over the weights.
CHAINS = 100  # A chain takes k steps, so it costs several times what an image does.

# Gibbs steps. More keep the chains nearer to the model, so cheap runs get more.
GIBBS_BUDGET = 7e8  # k times updates times weights
FEWEST_GIBBS_STEPS = 2
MOST_GIBBS_STEPS = 5

# The rate under RMSProp: RATE_SCALE / sqrt(m), since a pixel's input sums m weights' steps.
RATE_SCALE = 0.4
HIGHEST_RATE = 0.07
FULL_RATE_ROWS = 50_000  # Fewer rows give a noisier goal, and the rate falls as n ** 0.25.
FULL_RATE_UPDATES = 16_000  # A longer run can afford smaller steps, by the root of its length.
# The rate falls to a share of where it began. An update's noise grows with the number of weights,
# so with few the rate can stay higher, which keeps the chains moving.
HIGHEST_FINAL_SHARE = 1 / 8
FINAL_SHARE_WEIGHTS = 1600  # The share is this over the number of weights, if that is less.
STREAM_RATE_SHARE = 1 / 3  # A stream has no end to fall towards, so it gets the fall's mean.
STREAM_ROWS = 10_000  # A stream's settings are chosen as if for at least this many rows.

# RMSProp and averaging.
RMSPROP_MEMORY = 0.95  # of the mean square, at each refresh
RMSPROP_FLOOR = 3e-3  # Gradients far smaller than this are not scaled up to full size.
REFRESH = 8  # What changes slowly, and costs passes over the weights, is redone once in this many.
AVERAGED_SHARE = 1 / 8  # The average spans this share of the updates, plus the final rate's share.
EARLY_UPDATES = 100  # The model moves fast at first, so until then every update is averaged.

# Decays are priors, so each is a strength over n: they count for less as the data grows.
L2_STRENGTH = 1.0
L1_STRENGTH = 1.2
WEIGHTS_PER_ROW = 5  # A model of few weights cannot overfit, so L1 is at most weights / (5 n).
L1_TO_SHARE_ON = 500  # L1 would empty a unit that is seldom on, so units start on for this * L1.

# Trials of other decays, as (L2, L1) strengths.
OVERFIT = 0.03  # Trials follow if the training rows lead by this share of the held-out score.
PRIORS = ((0.5, 4.8), (32, 1.2))  # for a few large weights, and for many small ones
BETWEEN = (8, 2.4)  # for data that needs some of each
MOST_RUNS = 7  # the first, and one for each trial that next_trial can suggest
MOST_WORK = 2.5e10  # updates times weights, for all runs together: about five minutes
JUDGING_SHARE = 0.15  # of a run's work. Trials differ by little, so they are scored with care.

FINISHING_ITERATIONS = 10  # of the exact gradient, which take the sampling noise out of the weights
