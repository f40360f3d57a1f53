"""The two-feature distribution of Bechavod and Ligett's Section 5."""

import numpy as np
import pandas as pd


def generate(rows: int = 5000, epsilon: float = 0.1, seed: int = 0) -> pd.DataFrame:
    """The group agrees with the label at rate 1 - epsilon, the other feature at rate 1 - 2 epsilon."""
    draws = np.random.RandomState(seed).random_sample((3, rows))  # this stream is frozen across versions
    label = draws[0] < 0.5
    columns = {"A": label ^ (draws[1] < epsilon), "X2": label ^ (draws[2] < 2 * epsilon), "Y": label}
    return pd.DataFrame(columns).astype(int)
