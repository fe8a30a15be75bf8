"""Section 3.4: match queries to labelled points one to one, then add a focal and an L1 loss."""

from dataclasses import dataclass

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional as F

from helpers.countse.settings import CountSESettings

ALPHA = 0.25  # the weight of a "yes". A "no" has the rest
GAMMA = 2  # how fast the loss of an easy case fades


@dataclass(frozen=True)
class Prediction:
    """What one layer of a detector says about one photo."""

    logits: Tensor  # (queries, L): one for each token of the text
    centres: Tensor  # (queries, 2) as fractions of the photo's width and height
    named: Tensor  # (L,) booleans: the tokens that name the class

    @property
    def confidence(self) -> Tensor:
        return self.logits.amax(dim=1).float().sigmoid()


def focal(logits: Tensor) -> tuple[Tensor, Tensor]:
    """What each logit loses if its answer is yes, and if it is no."""
    p = logits.sigmoid()
    if_yes = -ALPHA * (1 - p) ** GAMMA * F.logsigmoid(logits)  # logsigmoid is log(p), but safer
    if_no = -(1 - ALPHA) * p**GAMMA * F.logsigmoid(-logits)
    return if_yes, if_no


def match(class_cost: Tensor, distances: Tensor) -> tuple[Tensor, Tensor]:
    """The pairs of a query and a point that cost least in all. Costs are (q,) and (q, points)."""
    queries, points = linear_sum_assignment(
        (class_cost[:, None] + distances).detach().cpu().numpy()
    )
    return torch.as_tensor(queries), torch.as_tensor(points)


def set_loss(
    prediction: Prediction, points: Tensor, settings: CountSESettings, unit: float = 1
) -> Tensor:
    """Equation 9 for one photo, not yet divided by its count.

    Distances are divided by `unit`, a fraction of the photo's side.
    """
    if_yes, if_no = focal(prediction.logits.float())
    change = (if_yes - if_no)[:, prediction.named]  # what being matched does to a query's loss
    centres = prediction.centres.float()
    with torch.no_grad():
        class_cost = settings.focal_weight * change.mean(dim=1)
        queries, matched = match(class_cost, torch.cdist(centres, points, p=1) / unit)

    # Every query pays for "no", and the matched ones then change that to "yes".
    classification = if_no.sum() + change[queries].sum()
    localisation = (centres[queries] - points[matched]).abs().sum() / unit
    if "localisation" in settings.without:
        localisation = 0 * localisation  # still in the graph, so that every weight gets a gradient
    return settings.focal_weight * classification + localisation
