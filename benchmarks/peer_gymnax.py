"""gymnax's steps a second on MountainCar, under an Elman network of 8. Run it with a Python that has `gymnax`."""

import sys
import time

import gymnax
import jax
import jax.numpy as jnp

BATCH, HIDDEN, STEPS = int(sys.argv[1]), 8, 200
SHAPES = [(2, HIDDEN), (HIDDEN,), (HIDDEN, 3), (HIDDEN,), (HIDDEN,), (HIDDEN, HIDDEN), (HIDDEN,), (3,)]
environment, settings = gymnax.make("MountainCar-v0")


def episode(weights, key):
    to_hidden, hidden_bias, to_outputs, to_context, context_to_itself, from_context, context_bias, output_bias = weights

    def step(carried, _):
        observation, state, hidden, context, total, is_over = carried
        inputs = (observation + jnp.array([0.3, 0])) / jnp.array([0.9, 0.07])
        action = jnp.argmax(jax.nn.sigmoid(5 * (hidden @ to_outputs + output_bias)))
        hidden, context = (
            jax.nn.sigmoid(5 * (inputs @ to_hidden + context @ from_context + hidden_bias)),
            jax.nn.sigmoid(5 * (to_context * hidden + context_to_itself * context + context_bias)),
        )
        # `step` would also make a new first state at each step, in case the episode ends.
        observation, state, reward, done, *_ = environment.step_env(key, state, action, settings)
        return (observation, state, hidden, context, total + jnp.where(is_over, 0, reward), is_over | done), None

    first = *environment.reset(key, settings), jnp.zeros(HIDDEN), jnp.zeros(HIDDEN), 0.0, False
    observation, _, _, _, total, _ = jax.lax.scan(step, first, length=STEPS)[0]
    return total, observation  # both depend on every step, so none can be optimised away


keys = jax.random.split(jax.random.PRNGKey(0), BATCH)
genomes = [
    jax.random.uniform(key, (BATCH, *shape), minval=-5, maxval=5) for key, shape in zip(keys, SHAPES, strict=False)
]
evaluate, times = jax.jit(jax.vmap(episode)), []
for _ in range(12):  # the first call compiles
    began = time.perf_counter()
    totals, ends = jax.block_until_ready(evaluate(genomes, keys))
    times.append(time.perf_counter() - began)
assert ends.std(axis=0).all(), "the networks should drive differently"
print(round(BATCH * STEPS / float(jnp.median(jnp.array(times[1:])))))
