"""A world's part in a compiled step: its methods are called for each lane in turn."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from deapcta.core.jit import inlined
from deapcta.lanes import Lanes, Record, any_lane, where
from deapcta.lanes.views import FIELD_BYTES, View
from deapcta.worlds.compiler.agents import MEMBERS, Agent, agent_at
from deapcta.worlds.compiler.loops import hint_loop
from deapcta.worlds.rules import Hooks, key_of

MAX_INPUT = 1e6  # beyond this, a network's sums could overflow

AGENT_TYPES: dict[str, Callable[[View, View], Agent]] = {}  # by key


def _for_each_lane(method: str) -> Callable[[Record, Record], None]:
    def call(world: Record, robot: Record) -> None:
        raise NotImplementedError("it exists only in compiled code")

    def resolve(context: Any, world: View, robot: View) -> tuple[Any, Any]:
        agent = AGENT_TYPES[key_of(world.layout)](world, robot)
        function = context.resolve_value_type(MEMBERS[agent.owner].methods[method])
        return function, function.get_call_type(context, (agent,), {})

    type_callable(call)(lambda context: lambda world, robot: resolve(context, world, robot) and types.none)

    @lower_builtin(call, View, View)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        function, own_signature = resolve(context.typing_context, *signature.args)
        world, robot = (builder.extract_value(value, 0) for value in values)
        first = agent_at(context, builder, own_signature.args[0], robot, world)
        with cgutils.for_range(builder, cgutils.intp_t(signature.args[1].width)) as loop:
            hint_loop(builder, loop.index.parent, "llvm.loop.unroll.disable")  # or it would not be vectorised
            lane = builder.gep(robot, [builder.mul(loop.index, cgutils.intp_t(FIELD_BYTES))], inbounds=True)
            context.get_function(function, own_signature)(builder, [builder.insert_value(first, lane, 0)])
        return context.get_dummy_value()

    return call


_begin_each, _sense_each, _act_each = map(_for_each_lane, ("_begin", "_sense", "_act"))


@inlined
def begin(world: Record, robot: Record, running: Lanes) -> None:
    if any_lane(robot.clock == 0):
        _begin_each(world, robot)


@inlined
def sense(world: Record, robot: Record, running: Lanes) -> None:
    _sense_each(world, robot)
    for index in range(len(robot.inputs)):
        robot.bad_input = where(running & ~(abs(robot.inputs[index]) <= MAX_INPUT), 1.0, robot.bad_input)


@inlined
def act(world: Record, robot: Record, running: Lanes) -> None:
    _act_each(world, robot)


COMPILED_HOOKS = Hooks(begin, sense, act)
