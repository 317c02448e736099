"""AURORA in its PCA form (Cully, 2019): quality-diversity on descriptors that are learned from the sensors."""

import numpy as np
from pydantic import PositiveInt

from deapcta.algorithms.variation import UniformParents
from deapcta.core.jit import compiled
from deapcta.core.randomness import Stream
from deapcta.core.types import Array, Ints, Reals
from deapcta.evolution.algorithm import Metrics, State
from deapcta.evolution.group import Group, having

STEPS_APART = 5  # between samples, where the length of a trial is not known
FIRST_RETRAINING = 5  # and each later one comes after a longer wait: at generations 15, 30, 50 and so on


class Aurora(UniformParents):
    """Keeps an archive in which no two descriptors are close. Logs `elites`.

    A descriptor is the principal components of a trajectory: the inputs at evenly spaced moments of each trial.
    The components are learned from the archive, ever more rarely. The archive is filled anew after that, and
    whenever it has outgrown `size`, with a least distance that leaves it a fifth empty or more.

    Attributes:
        components: the length of a descriptor.
        moments: in a trial's trajectory.
        size: about the most elites.
    """

    name = "aurora"
    components: PositiveInt = 4
    moments: PositiveInt = 48
    size: PositiveInt = 1024

    @property
    def sample_every(self) -> int:
        return max(1, self.space.steps // self.moments) if self.space.steps else STEPS_APART

    def init(self, random: Stream) -> State:
        return {"retrain_at": 0, "retrainings": 0}

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        elites = len(state.get("performance", ()))
        if not len(group := having(group, "trace")):
            return {"population": group.solutions} | state, {"elites": elites}
        trajectories = self._trajectories(group, state["trajectories"].shape[1] if elites else None)
        new = {"population": group.solutions, "performance": group.performance, "trajectories": trajectories}
        everyone = {name: np.concatenate([state[name], rows]) if elites else rows for name, rows in new.items()}
        vectors = everyone["trajectories"].reshape(len(everyone["performance"]), -1)

        if is_retrained := group.generation >= state["retrain_at"]:
            state["centre"], state["axes"] = principal_axes(vectors, self.components)
            state["retrainings"] = state["retrainings"] + 1
            state["retrain_at"] = group.generation + FIRST_RETRAINING * state["retrainings"]
        encoded = (vectors[0 if is_retrained else elites :] - state["centre"]) @ state["axes"].T
        everyone["descriptors"] = encoded if is_retrained else np.concatenate([state["descriptors"], encoded])

        if is_retrained or elites > self.size:
            kept, state["distance"] = self._refilled(everyone["descriptors"], everyone["performance"])
        else:
            kept = fill(everyone["descriptors"], everyone["performance"], elites, float(state["distance"]))
        return state | {name: rows[kept] for name, rows in everyone.items()}, {"elites": len(kept)}

    def _trajectories(self, group: Group, trials: int | None) -> Array:
        """Shape (genomes, trials, moments, inputs). Trials beyond those of the first generation are left out."""
        inputs, counts = group.samples.inputs, group.samples.counts
        moments = (np.arange(1, self.moments + 1) * counts[..., None] - 1).clip(0) // self.moments
        found = np.take_along_axis(inputs, moments[..., None], axis=2)[:, :trials]
        return np.pad(found, ((0, 0), (0, (trials or found.shape[1]) - found.shape[1]), (0, 0), (0, 0)))

    def _refilled(self, descriptors: Reals, performance: Reals) -> tuple[Ints, float]:
        """The best go in first. The distance grows until the archive has room to spare."""
        order, span = np.argsort(-performance, kind="stable"), np.ptp(descriptors, axis=0).max()
        distance = max(span, 1e-9) / self.size ** (1 / descriptors.shape[1]) / 4
        while len(kept := fill(descriptors[order], performance[order], 0, distance)) > max(1, 0.8 * self.size):
            distance *= 1.15
        return order[kept], distance


def principal_axes(vectors: Array, count: int) -> tuple[Reals, Reals]:
    centre = vectors.mean(axis=0, dtype=float)
    return centre, np.ascontiguousarray(np.linalg.svd(vectors - centre, full_matrices=False).Vh[:count])


@compiled
def fill(descriptors: Reals, performance: Reals, elites: int, distance: float) -> Ints:
    """The rows that end up in an archive which holds the first `elites`, and is offered each other in turn.

    A row joins if no elite is within `distance`. Otherwise it replaces the nearest, if it performs better.
    """
    kept = np.arange(len(descriptors))
    for row in range(elites, len(descriptors)):
        closest, least = 0, np.inf
        for place in range(elites):
            square = 0.0
            for column in range(descriptors.shape[1]):
                offset = descriptors[kept[place], column] - descriptors[row, column]
                square += offset * offset
            if square < least:
                closest, least = place, square
        if least >= distance * distance:
            kept[elites], elites = row, elites + 1
        elif performance[row] > performance[kept[closest]]:
            kept[closest] = row
    return kept[:elites]
