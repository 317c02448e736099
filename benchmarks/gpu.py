"""Studies on a GPU, and evaluation beside Kheperax's on the same one."""

import numpy as np
from timing import peer_rate, scratch, seconds, show

import deapcta

RUNS, POPULATION, GENERATIONS = 50, 200, 15_000
KHEPERAX_BATCH = 262_144


def corner_study(generations, **options):
    options |= {"runs": RUNS, "population": POPULATION, "generations": generations, "device": "cuda", "quiet": True}
    with scratch() as folder:
        return seconds(lambda: deapcta.run_study("corner", folder, methods="cta,bdo", **options))


def evaluation_rate(store):
    genomes = np.random.default_rng(0).uniform(-5, 5, (KHEPERAX_BATCH, deapcta.Simulator(store.task).network.genes))
    store.grow(len(slots := np.arange(KHEPERAX_BATCH)))
    return len(slots) * store.task.steps / seconds(lambda: store.simulate([genomes], slots, slots), 9)


def gpu():
    """With --device cuda: corner under cta and bdo, and evaluation alone on kheperax-standard."""
    try:
        from deapcta.backends.cuda.store import CudaStore

        store = CudaStore(deapcta.load_task("kheperax-standard"), 0)
    except deapcta.DeapctaError as error:
        print(f"  Not measured: {error}.")
        return
    show("evaluation on the maze", (ours := evaluation_rate(store)) / 1e9, "G steps/s")
    if theirs := peer_rate("kheperax", KHEPERAX_BATCH):
        show("ours against Kheperax", ours / theirs, "x")
    corner, sample = deapcta.load_task("corner"), max(1, GENERATIONS // 15)
    _, short, long = (corner_study(count, keep_going=True) for count in (1, 1, 1 + sample))  # the first compiles
    steps = 2 * RUNS * POPULATION * corner.trials * corner.steps * sample
    show("corner, whole generations", steps / (long - short) / 1e9, "G steps/s")
    show(f"corner, 2 x {RUNS} runs x {GENERATIONS:,} generations", corner_study(GENERATIONS) / 60, "minutes")
