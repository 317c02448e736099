"""Handing out slices until every run is finished. Only the coordinator writes."""

import heapq
import logging
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import numba
from tqdm import tqdm

from deapcta.core.chunks import CHUNKS_PER_WORKER
from deapcta.core.errors import naming
from deapcta.studies.scheduling.gpu_runner import GpuRunner
from deapcta.studies.scheduling.jobs import Job, Progress
from deapcta.studies.scheduling.slices import Slice, Spread, advance
from deapcta.studies.scheduling.workers import Workers
from deapcta.studies.storage.arrays import DamagedError
from deapcta.studies.storage.run_files import Extent, RunFiles

SHORTEST_SLICE, LONGEST_SLICE = 1.0, 30.0  # seconds
GENERATIONS_PER_SLICE = 12  # at least, since a slice begins by evaluating its parents again
SPLITTING_SECONDS = 2e-4  # for each individual: what the coordinator spends when a population is split

DRIFT_WARNING = (
    "Warning: stored genomes no longer get their stored scores. The evaluator has changed, or it draws "
    "random numbers without its seed. The stored scores are kept, but this study cannot be reproduced."
)

log = logging.getLogger("deapcta")


@dataclass(eq=False)
class Shared:
    """What the runs of one study have in common.

    Attributes:
        name: for messages, if there are several studies.
        evaluation_seconds: of one generation, on one core.
    """

    name: str
    evaluation_seconds: float
    gpu: GpuRunner | None = None


@dataclass(order=True)
class RunState:
    """A run's place in the queue. The least advanced goes first, so that a report is fair at any time."""

    generation: int
    job: Job = field(compare=False)
    files: RunFiles = field(compare=False)
    shared: Shared = field(compare=False)
    best: float | None = field(default=None, compare=False)
    attained: float | None = field(default=None, compare=False)
    extent: Extent = field(default_factory=Extent, compare=False)

    @classmethod
    def read(cls, job: Job, files: RunFiles, shared: Shared) -> "RunState":
        try:
            if stored := files.read():
                files.read_history(stored)
                checkpoint = stored.checkpoint
                return cls(
                    checkpoint.generation, job, files, shared, checkpoint.best, checkpoint.attained, stored.extent
                )
        except DamagedError as error:
            files.set_aside()
            log.warning("%s. It is set aside, and %s run %d starts again.", error, job.label, job.run)
        return cls(-1, job, files, shared)

    @property
    def remaining(self) -> int:
        settings = self.job.settings
        is_solved = self.attained is not None and settings.stops_at(self.attained)
        return 0 if is_solved else max(0, settings.generations - self.generation)

    def next_job(self, seconds: float, threads: int = 1) -> Job:
        stored = self.files.read() if self.generation >= 0 else None
        if stored is None:
            self.generation, self.extent = -1, Extent()
            return replace(self.job, seconds=seconds, threads=threads)
        return replace(self.job, checkpoint=stored.checkpoint, start=(), seconds=seconds, threads=threads)


class Coordinator:
    """Advances the runs of one study or of many."""

    def __init__(self, runs: Iterable[RunState], quiet: bool) -> None:
        runs = list(runs)
        self.next, self.is_one_study = runs[0], not runs[0].shared.name  # the run for which choices are being made
        self.waiting = sorted(run for run in runs if run.remaining)
        self.running: dict[Future, RunState] = {}
        self.unfinished = len(self.waiting)
        self.began, self.bests, self.has_warned = time.monotonic(), dict[str, float](), False
        total = sum(run.job.settings.generations + 1 for run in runs)
        done = total - sum(run.remaining for run in runs)
        layout = "{percentage:3.0f}%|{bar:20}| {elapsed}, {remaining} left, {rate_noinv_fmt}{postfix}"
        self.bar = tqdm(
            total=total, initial=done, unit=" generations", bar_format=layout, smoothing=0.05, disable=quiet
        )
        for run in runs:
            self._show_best(run)

    def finish(self, workers: Workers) -> None:
        with self.bar:
            while self.waiting or self.running:
                count = max(1, workers.count())
                while self.waiting and len(self.running) < count:
                    self.next = self.waiting[0]
                    with naming(self.next.shared.name):
                        if not self._should_split(workers, count):
                            job = self.next.next_job(self.slice_seconds(), self._threads(workers, count))
                            self.running[workers.submit(advance, job)] = heapq.heappop(self.waiting)
                        elif self.running:
                            break
                        else:
                            self._advance_split(heapq.heappop(self.waiting), workers, count)
                            break
                for done in workers.first_done(self.running) if self.running else ():
                    run = self.running.pop(done)
                    with naming(run.shared.name):
                        self.save(run, workers.result(done))
                    self.queue(run)

    def finish_on_gpu(self, workers: Workers) -> None:
        """Advance as many runs of a study at once as the GPU holds."""
        with self.bar:
            while self.waiting:
                self.waiting.sort()
                self.next = first = self.waiting[0]
                gpu, label = first.shared.gpu, first.job.label
                assert gpu
                runs = [run for run in self.waiting if run.shared is first.shared]
                runs = [run for run in runs if gpu.sample_every[run.job.label] == gpu.sample_every[label]]
                runs = runs[: gpu.most_runs[label]]
                self.waiting = [run for run in self.waiting if not any(run is other for other in runs)]
                seconds = max(self.slice_seconds(), LONGEST_SLICE / 6)
                jobs = [run.next_job(seconds, numba.config.NUMBA_NUM_THREADS) for run in runs]
                with naming(first.shared.name):
                    for run, progress in zip(runs, gpu.advance(jobs, workers), strict=True):
                        self.save(run, progress)
                        self.queue(run)

    def slice_seconds(self) -> float:
        """Short at first, to show progress soon; then longer, to waste less."""
        wanted = max((time.monotonic() - self.began) / 4, GENERATIONS_PER_SLICE * self.next.shared.evaluation_seconds)
        return min(max(wanted, SHORTEST_SLICE), LONGEST_SLICE)

    def save(self, run: RunState, progress: Progress) -> None:
        before, checkpoint = run.remaining, progress.checkpoint
        run.extent = run.files.write(checkpoint, progress.rows, run.extent)
        run.generation, run.best, run.attained = checkpoint.generation, checkpoint.best, checkpoint.attained
        run.shared.evaluation_seconds = progress.evaluation_seconds
        if progress.has_drifted and not self.has_warned:
            self.has_warned = True
            log.warning(DRIFT_WARNING)
        self._show_best(run)
        self.bar.total -= before - run.remaining - len(progress.rows)  # what a solved run no longer needs
        self.bar.update(len(progress.rows))
        self.unfinished -= not run.remaining

    def queue(self, run: RunState) -> None:
        if run.remaining:
            heapq.heappush(self.waiting, run)

    def _threads(self, workers: Workers, count: int) -> int:
        can_thread = workers.share_cores and self.next.job.program.problem.threaded
        return max(1, count // self.unfinished) if can_thread else 1

    def _should_split(self, workers: Workers, count: int) -> bool:
        """Whether all workers should evaluate for one run at a time, rather than each for its own."""
        seconds = self.next.shared.evaluation_seconds
        alone = seconds / self._threads(workers, count)
        together = seconds / count + SPLITTING_SECONDS * self.next.job.settings.population
        is_too_slow_for_slices = GENERATIONS_PER_SLICE * alone > LONGEST_SLICE
        return is_too_slow_for_slices or min(self.unfinished, count) * together < alone

    def _advance_split(self, state: RunState, workers: Workers, count: int) -> None:
        """Keep the run in memory here, for long enough to repay restoring it, with checkpoints on the way."""
        run = Slice([state.next_job(0)], Spread(workers.map, CHUNKS_PER_WORKER * count))
        pause_at = state.generation + 4 * GENERATIONS_PER_SLICE
        while state.remaining and self._should_split(workers, count):
            self.save(state, *run.advance(min(self.slice_seconds(), LONGEST_SLICE / 3)))
            if self.waiting and state.generation >= pause_at:
                break
        self.queue(state)

    def _show_best(self, run: RunState) -> None:
        if run.best is not None and self.is_one_study:
            label, sign = run.job.label, run.job.settings.sign
            self.bests[label] = sign * max(sign * run.best, sign * self.bests.get(label, run.best))
            self.bar.set_postfix_str("best " + ", ".join(f"{k} {v:.3g}" for k, v in self.bests.items()), refresh=False)
