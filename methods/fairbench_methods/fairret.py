"""A differentiable penalty on ratios of mean probabilities (Buyl, Defrance and De Bie 2024)."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fairbench import Criterion, Gap, TorchPenalty

if TYPE_CHECKING:
    from torch import Tensor


@cache
def _forms(criterion: Criterion, n_groups: int) -> "Tensor":
    """From flat counts to each term's numerators and denominators: for each group, and then for all rows."""
    import torch

    units = np.eye(4 * n_groups).reshape(-1, n_groups, 2, 2)
    units = np.concatenate([units, units.sum(axis=1, keepdims=True)], axis=1)
    forms = []
    for term, rate in ((each, part) for each in criterion.terms for part in each.rate.parts):
        events, among = rate.numerator(units), rate.denominator(units)
        # The library compares TPRs, and a ratio of FNRs would be another penalty.
        is_turned = isinstance(term, Gap) and rate.labels and rate.decision == 0
        forms.append([among - events if is_turned else events, among])
    return torch.tensor(np.array(forms).transpose(2, 1, 0, 3), dtype=torch.float32).contiguous()


@lru_cache(maxsize=64)  # by the tensors' identity, which a batch keeps from epoch to epoch
def _sums_as_lines(y: "Tensor", groups: "Tensor", weights: "Tensor", criterion: Criterion) -> tuple["Tensor", "Tensor"]:
    """The numerators and denominators are linear in the rows' probabilities. These are their slopes and intercepts."""
    forms = _forms(criterion, int(groups.max()) + 1)
    by_row = forms.view(-1, 2, forms[0].numel()).index_select(0, 2 * groups + y.long()) * weights[:, None, None]
    return by_row[:, 1] - by_row[:, 0], by_row[:, 0].sum(0).view(forms.shape[1:])


def soft_rates(logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor", criterion: Criterion) -> "Tensor":
    """(..., term, group), with probabilities in place of decisions. The last group is all rows."""
    slopes, intercepts = _sums_as_lines(y, groups, weights, criterion)
    sums = (logits.sigmoid() @ slopes).view(*logits.shape[:-1], *intercepts.shape) + intercepts
    events, among = sums.unbind(-3)
    rates, sizes = events / among.clamp(min=1e-12), [len(term.rate.parts) for term in criterion.terms]
    if max(sizes) == 1:
        return rates
    import torch

    return torch.stack([parts.mean(-2) for parts in rates.split(sizes, -2)], -2)


def norm_penalty(logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor", criterion: Criterion) -> "Tensor":
    rates = soft_rates(logits, y, groups, weights, criterion)
    # The last group adds nothing to either: it is the overall rate, and never above the worst.
    deviations = (rates / (rates[..., -1:] + 1e-12) - 1).abs()
    if all(isinstance(term, Gap) for term in criterion.terms):
        return deviations.sum((-1, -2))
    parts = (
        deviations[..., place, :].sum(-1) if isinstance(term, Gap) else rates[..., place, :].amax(-1)
        for place, term in enumerate(criterion.terms)
    )
    return sum(parts, 0 * rates[..., 0, 0])


class Fairret(TorchPenalty):
    """Minimises mean log-loss + `strength` times the groups' relative deviations in their soft rates."""

    strength: float = 0.1
    criterion: str | Criterion = "equalized_odds"
    model: Any = "mlp"

    broadcasts = True

    def penalty(self, logits: "Tensor", y: "Tensor", groups: "Tensor", weights: "Tensor") -> "Tensor":
        return norm_penalty(logits, y, groups, weights, Criterion.of(self.criterion))


METHOD = Fairret().as_method(
    strengths=(0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0),
    models=("mlp", "logistic"),
    criteria="any",
    cost=7.0,
    revision=2,
    summary="Trains a network with a penalty on the ratios of the groups' mean probabilities.",
    citation="Buyl, Defrance and De Bie 2024",
    bibtex="""@inproceedings{buyl2024fairret,
  author = {Buyl, Maarten and Defrance, MaryBeth and De Bie, Tijl},
  title = {fairret: a Framework for Differentiable Fairness Regularization Terms},
  booktitle = {International Conference on Learning Representations},
  year = {2024}
}""",
)
