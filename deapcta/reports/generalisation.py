"""Each method's score on held-out trials, beside its score in training."""

from collections.abc import Mapping, Sequence

import numpy as np

from deapcta.studies.held_out import held_out_scores
from deapcta.studies.results import Study
from deapcta.studies.storage.checkpoints import Checkpoint


def held_out_rows(studies: Sequence[Study], champions: Mapping[str, Sequence[Checkpoint]]) -> list[dict[str, object]]:
    """A row for each of these methods, if the task has held-out trials."""
    scores = held_out_scores(studies, [one.champion for own in champions.values() for one in own])
    parts = np.split(scores, np.cumsum([len(own) for own in champions.values()])[:-1])
    return [
        {
            "method": method,
            "runs": len(own),
            "mean in training": np.mean([one.best for one in own]),
            "mean held out": part.mean(),
        }
        for (method, own), part in zip(champions.items(), parts, strict=True)
        if not np.isnan(part).any()
    ]
