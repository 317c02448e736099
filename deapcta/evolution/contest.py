"""Choosing a run's champion, so that luck is not taken for success.

With a deterministic evaluator, the champion is the best that was ever evaluated. With a noisy one, the
best-looking of many scores is mostly luck, so only fresh evaluations of a candidate count.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from deapcta.core.types import Solutions
from deapcta.evolution.group import Group

SHARE_RESERVED = 5  # a noisy generation spends one evaluation in this many on its candidates
CONFIRMATIONS = 30  # the fewest fresh scores that show a level to be reached
STANDARD_ERRORS = 3  # by which a lead must be clear
MOST_SCORES = 500  # a candidate's newest, so that checkpoints do not grow
FIRST_PROBES = 8  # the n-th champion is evaluated 8 / n times more, to find out whether the evaluator is noisy
LATER_PROBES = 3  # and this often again once it has stood for 1, 2, 4, 8 ... generations


@dataclass
class Candidate:
    """A genome in an array of one, with its first score and its fresh ones. Higher is better."""

    solution: Solutions
    seed: int
    found_at: int
    first_score: float
    scores: list[float] = field(default_factory=list)

    def add(self, evaluated: Group) -> None:
        self.scores = [*self.scores, *evaluated.performance.tolist()][-MOST_SCORES:]

    @property
    def mean(self) -> float:
        return self.first_score if not self.scores else self.scores[0] if self.is_steady else fmean(self.scores)

    @property
    def is_steady(self) -> bool:
        return len(set(self.scores)) <= 1

    @property
    def squares(self) -> float:
        """The sum of the scores' squared deviations."""
        mean = self.mean
        return math.fsum((score - mean) * (score - mean) for score in self.scores) if math.isfinite(mean) else 0.0

    @property
    def lower_bound(self) -> float:
        if (count := len(self.scores)) < CONFIRMATIONS:
            return -math.inf
        return self.mean - STANDARD_ERRORS * math.sqrt(self.squares / (count - 1) / count)


def most_reserved(budget: int) -> int:
    return max(budget // SHARE_RESERVED, CONFIRMATIONS)


Review = Generator[tuple[Candidate, int], None, None]


@dataclass
class Contest:
    """A champion, and at most one challenger. Higher is better in all that it holds.

    Attributes:
        is_noisy: None while the evaluator has repeated every score, but is not known to do so always.
        levels: the target and the milestone. A champion that seems to reach one is confirmed at once.
        confirmed: on a noisy task, the highest performance that a champion has been shown to reach.
    """

    is_noisy: bool | None
    levels: Sequence[float] = ()
    champion: Candidate | None = None
    challenger: Candidate | None = None
    confirmed: float = -math.inf
    crownings: int = 0

    @property
    def best(self) -> float:
        assert self.champion
        return self.champion.mean if self.is_noisy else self.champion.first_score

    def reserve(self, budget: int) -> int:
        """How many of a generation's evaluations go to the candidates."""
        if not self.is_noisy:
            return 0
        usual = max(budget // SHARE_RESERVED, min(2, budget // 2), 1)
        return max(usual, min(self._confirmations_owed(), budget - 2))

    def review(self, offspring: Group, reserved: int) -> Review:
        """Consider a generation's best. Yields each candidate that needs fresh scores, with how many."""
        performance = offspring.performance
        best = int(performance.argmax())
        is_promising = self.champion is None or performance[best] > self.best
        if is_promising and not self.challenger and not self._confirmations_owed():
            one = offspring[best]
            self.challenger = Candidate(one.solutions, int(one.seeds[0]), one.generation, float(performance[best]))
        if self.challenger and self.is_noisy is None:
            yield from self._probe(self.challenger, max(1, FIRST_PROBES // (1 + self.crownings)))
        if self.challenger and not (self.is_noisy and self.champion):
            self._crown()
        elif (
            self.is_noisy is None and self.champion and (offspring.generation - self.champion.found_at).bit_count() == 1
        ):
            yield from self._probe(self.champion, LATER_PROBES)
        if self.is_noisy:
            yield from self._race(reserved, offspring.generation)

    def _probe(self, candidate: Candidate, count: int) -> Review:
        passes_level = any(level <= candidate.first_score for level in self.levels if not self._has_reached(level))
        yield candidate, CONFIRMATIONS if passes_level else count
        if not all(math.isclose(score, candidate.first_score, abs_tol=1e-12) for score in candidate.scores):
            self.is_noisy = True

    def _race(self, reserved: int, generation: int) -> Review:
        assert self.champion
        if self.challenger and not self._confirmations_owed():
            share = (reserved + generation % 2) // 2  # so that a single evaluation goes to each in turn
            yield self.challenger, share
            reserved -= share
            self._judge(self.challenger, self.champion)
        yield self.champion, reserved
        self.confirmed = max(self.confirmed, self.champion.lower_bound)

    def _judge(self, challenger: Candidate, champion: Candidate) -> None:
        if not (own := len(challenger.scores)):
            return
        rival = max(1, len(champion.scores))
        variance = (challenger.squares + champion.squares) / max(1, own + rival - 2)
        if not challenger.mean > champion.mean:
            self.challenger = None
        elif own >= CONFIRMATIONS or (
            challenger.mean - champion.mean > STANDARD_ERRORS * math.sqrt(variance * (1 / own + 1 / rival))
        ):
            self._crown()

    def _crown(self) -> None:
        self.champion, self.challenger, self.crownings = self.challenger, None, self.crownings + 1

    def _has_reached(self, level: float) -> bool:
        return self.champion is not None and (self.confirmed if self.is_noisy else self.best) >= level

    def _confirmations_owed(self) -> int:
        if not (self.is_noisy and self.champion):
            return 0
        seems_to = any(level <= self.champion.mean for level in self.levels if not self._has_reached(level))
        return max(0, CONFIRMATIONS - len(self.champion.scores)) if seems_to else 0
