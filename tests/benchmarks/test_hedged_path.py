"""hedged's path, given the base model's scores."""

import numpy as np

from fairbench.protocol.settings import Protocol
from fairbench_methods.hedged import METHOD, Hedged
from helpers import loaded, run_cell, training_matrix, training_of
from timing import ours, timed


def path_on(rows):
    training = training_of(*(part[:rows] for part in training_matrix("adult")))
    batch = [Hedged(strength, random_state=0) for strength in METHOD.strengths]
    scores = batch[0].base_scores(training)
    return lambda: list(batch[0].learn_path(scores, training, batch))


def test_the_path(benchmark, report):
    _, seconds = ours(benchmark, path_on(2000))
    cells = [run_cell(loaded("adult").dataset, "hardt", Protocol(train_rows=2000), split) for split in range(5)]
    met = [
        report("hedged's path / hardt's cell, 2,000 rows", seconds, np.median([c.seconds for c in cells]), at_most=3),
        report("hedged's path, 32,000 rows / 2,000", timed(path_on(32_000), 5)[1], seconds, at_most=16),
    ]
    assert all(met)
