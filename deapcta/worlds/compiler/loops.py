"""Telling LLVM what to do with a loop. It vectorises only loops that have none inside them."""

from llvmlite import ir

from deapcta.lanes.values import is_for_gpu


def hint_loop(builder: ir.IRBuilder, header: ir.Block, hint: str) -> None:
    """A hint belongs on each jump back to the loop's `header`, and those are still to be written."""
    if is_for_gpu(builder):
        return
    module, branch = builder.module, builder.branch
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, module.add_metadata([hint])  # it names itself, which makes it distinct

    def hinted(target: ir.Block) -> ir.Instruction:
        jump = branch(target)
        if target is header:
            jump.set_metadata("llvm.loop", loop)
        return jump

    builder.branch = hinted
