"""Matching the groups' distributions of scores with a kernel (Prost, Qian, Chen, Chi, Chen and Beutel 2019)."""

from functools import cache
from typing import TYPE_CHECKING

from fairbench import Criterion, TorchPenalty

if TYPE_CHECKING:
    from torch import Tensor

KNOTS_IN_WIDTH, MOST_KNOTS = 10, 400


@cache
def _kernel(width: float) -> "Tensor":
    import torch

    knots = torch.linspace(0, 1, min(round(KNOTS_IN_WIDTH / min(width, 0.5)), MOST_KNOTS) + 1)
    return torch.exp(-(((knots[:, None] - knots) / width) ** 2))


def discrepancy(
    logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor", criterion: Criterion, width: float
) -> "Tensor":
    """The squared MMD, summed over the criterion's rates. Rows are shared between knots, to spare their pairs."""
    import torch

    kernel, n_groups = _kernel(width), int(groups.max()) + 1
    places = logits.sigmoid().nan_to_num() * (len(kernel) - 1)
    below = places.detach().long().clamp(max=len(kernel) - 2)
    upper, slots = (places - below) * weights, below + (2 * groups + y.long()) * len(kernel)
    empty = logits.new_zeros(*logits.shape[:-1], 2 * n_groups * len(kernel))
    masses = empty.scatter_add(-1, slots, weights - upper).scatter_add(-1, slots + 1, upper)
    of_term = torch.tensor([[float(label in labels) for label in (0, 1)] for labels in criterion.label_sets])
    masses = of_term @ masses.unflatten(-1, (n_groups, 2, -1))  # (..., group, term, knot)
    sizes = masses.detach().sum(-1, keepdim=True)
    shares = masses / sizes.clamp(min=1e-12)
    if n_groups == 2:
        differences = (shares[..., :1, :, :] - shares[..., 1:, :, :]) * (sizes > 0).all(-3, keepdim=True)
    else:
        differences = (shares - masses.sum(-3, keepdim=True) / sizes.sum(-3, keepdim=True)) * (sizes > 0)
    return ((differences @ kernel) * differences).sum((-1, -2, -3))


class MinDiff(TorchPenalty):
    """Minimises mean log-loss + `strength` times the squared MMD between the groups' probabilities."""

    strength: float = 1.0
    criterion: str | Criterion = "equalized_odds"
    width: float = 0.1

    broadcasts = True

    def penalty(self, logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor") -> "Tensor":
        if not (criterion := Criterion.of(self.criterion)).label_sets:
            raise ValueError(f"it compares rows with a given label, and so cannot aim at {criterion.name}")
        return discrepancy(logits, y, groups, weights, criterion, self.width)


METHOD = MinDiff().as_method(
    strengths=(0.0, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
    grid={"width": (0.1, 0.5)},
    criteria="label_rates",
    cost=10.0,
    revision=1,
    summary="Trains with a penalty on the kernel distance between the groups' distributions of probabilities.",
    citation="Prost, Qian, Chen, Chi, Chen and Beutel 2019",
    bibtex="""@article{prost2019toward,
  author = {Prost, Flavien and Qian, Hai and Chen, Qiuwen and Chi, Ed H. and Chen, Jilin and Beutel, Alex},
  title = {Toward a Better Trade-off Between Performance and Fairness with Kernel-Based Distribution Matching},
  journal = {arXiv preprint arXiv:1910.11779},
  year = {2019}
}""",
)
