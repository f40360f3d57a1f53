"""The two-feature distribution of Bechavod and Ligett's Section 5."""

from itertools import product

import numpy as np
import pandas as pd


def generate(rows: int = 5000, epsilon: float = 0.1) -> pd.DataFrame:
    """The group agrees with the label at rate 1 - epsilon, the other feature at rate 1 - 2 epsilon.

    Each of the eight possible rows occurs exactly as often as expected, so no result rests on a lucky draw.
    """
    kinds = list(product((0, 1), repeat=3))
    shares = [0.5 * abs((a == y) - epsilon) * abs((x == y) - 2 * epsilon) for a, x, y in kinds]
    table = np.repeat(kinds, np.round(rows * np.array(shares)).astype(int), axis=0)
    return pd.DataFrame(np.random.RandomState(0).permutation(table), columns=["A", "X2", "Y"])
