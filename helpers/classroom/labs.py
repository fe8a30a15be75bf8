"""Every lab of the course, with the pictures and labels that go with them: `helpers.labs`."""

from helpers.classroom.count_lab import count_lab
from helpers.classroom.lab import Lab
from helpers.classroom.labels import (
    auc,
    exemplars_of,
    labelled,
    object_points,
    owners,
    principal_components,
)
from helpers.classroom.loop_labs import loop_lab, overview_picture
from helpers.classroom.metric_labs import (
    accept_regions,
    plane_lab,
    threshold_lab,
    triangle_and_sector,
)
from helpers.classroom.own_photo_lab import OwnPhotoLab
from helpers.classroom.prior_labs import prior_lab, sampling_lab, update_picture
from helpers.classroom.result_labs import ablation_lab, figure, improvement_lab, measured
from helpers.classroom.sam_labs import attention_lab, embedding_picture, prompt_lab
from helpers.classroom.space_labs import scatter_picture, separability, space_lab, spaces_picture
from helpers.classroom.training_labs import matching_picture, training_lab, watch
from helpers.classroom.word_labs import (
    cluster_lab,
    cluster_picture,
    grounding_scales,
    scales_picture,
    selection_lab,
    soft_exemplar_sheet,
    with_outliers,
)
from helpers.samples.composed import training_scenes

__all__ = [
    "Lab",
    "OwnPhotoLab",
    "ablation_lab",
    "accept_regions",
    "attention_lab",
    "auc",
    "cluster_lab",
    "cluster_picture",
    "training_scenes",
    "count_lab",
    "embedding_picture",
    "exemplars_of",
    "figure",
    "grounding_scales",
    "improvement_lab",
    "labelled",
    "loop_lab",
    "matching_picture",
    "measured",
    "object_points",
    "overview_picture",
    "owners",
    "plane_lab",
    "principal_components",
    "prior_lab",
    "prompt_lab",
    "sampling_lab",
    "scales_picture",
    "scatter_picture",
    "selection_lab",
    "separability",
    "soft_exemplar_sheet",
    "space_lab",
    "spaces_picture",
    "threshold_lab",
    "training_lab",
    "triangle_and_sector",
    "update_picture",
    "watch",
    "with_outliers",
]
