"""What a GPU study costs the host. It needs no GPU: a stand-in answers at once, with made-up results."""

import time
from dataclasses import replace

import numpy as np
import psutil
from timing import StudyRun, show

from deapcta.backends.relay import Relay
from deapcta.networks.controller import weights_of
from deapcta.simulation.records import leading_fields, noise_states, robot_dtype
from deapcta.studies.scheduling.slices import Slice
from deapcta.studies.scheduling.teams import advance_in_teams
from deapcta.studies.scheduling.workers import open_workers

RUNS, CORES, GENERATIONS = 100, 16, 150


class StandIn:
    """Does the copying that `CudaStore` does on the host, but launches nothing."""

    def __init__(self, task, sample_every=0):
        self.task, self.sample_every, self.genes = task, sample_every, weights_of(task).genes
        self.scored = leading_fields(robot_dtype(task, weights_of(task).brain_dtype), task.rules.last_scored)

    def grow(self, slots):
        self.staged, self.sums = np.zeros((slots, self.genes), np.float32), np.zeros((slots, 2, 2), np.int64)
        self.sums[..., 1] = -np.random.default_rng(0).integers(10**6, size=(slots, 2))

    def simulate(self, genomes, seeds, slots):
        np.concatenate(genomes, out=self.staged[: len(slots)])
        ends = np.zeros(noise_states(self.task, seeds).shape, self.scored)
        self.task.rules.have_failed(ends)
        return ends

    def bit_sums(self, groups):
        return [self.sums.take(slots, axis=0) for slots in groups]

    def are_unchanged(self, children, parents):
        return np.zeros(len(children), bool)


def jobs_of(count, generations):
    job = StudyRun("corner").job
    settings = job.settings.model_copy(update={"generations": generations})
    return [replace(job, run=run, settings=settings) for run in range(count)]


def in_one_process(generations):
    jobs = jobs_of(RUNS, generations)
    began = time.process_time()
    Slice(jobs, make_store=StandIn).advance(1e9)
    return time.process_time() - began


def in_teams(workers, generations):
    """The processor seconds of all workers, and of all relays."""
    relays, serve, jobs = [], Relay.serve, jobs_of(RUNS, generations)

    def timed(relay):
        serve(relay)
        relays.append(time.thread_time())

    def of_workers():
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())

    Relay.serve, before = timed, of_workers()
    advance_in_teams(jobs, workers, lambda: StandIn(jobs[0].program.problem.task))
    Relay.serve = serve
    return np.array([of_workers() - before, sum(relays)])


def gpu_host():
    """Processor time for a generation of 100 runs of corner, with 16 workers on the cores that there are."""
    in_one_process(1)
    show("in one process", 1e3 * (in_one_process(41) - in_one_process(1)) / 40, "ms")
    with open_workers(CORES, None, None) as workers:
        in_teams(workers, 1)
        of_workers, of_relays = 1e3 * (in_teams(workers, 1 + GENERATIONS) - in_teams(workers, 1)) / GENERATIONS
    show("all workers", of_workers, "ms")
    show("both relays", of_relays, "ms")
    busiest = of_workers * -(-RUNS // CORES) / RUNS
    show(f"on {CORES} cores: the busiest worker, and then both relays in turn", busiest + of_relays, "ms")
