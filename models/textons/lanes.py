"""Adding rows of per-class numbers in single vector instructions.

LLVM leaves so short a loop scalar, and both boosting and inference spend most of their time in it.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 16


def padded(count: int) -> int:
    """The least multiple of LANES that holds `count` numbers."""
    return -(-count // LANES) * LANES


@intrinsic
def _add_lanes(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target.flat[at : at + LANES] += source.flat[start : start + LANES], unchecked."""
    if any(array.dtype != types.float32 or array.layout != "C" for array in (target, source)):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        pointers = []
        for place in (0, 2):
            array = context.make_array(signature.args[place])(context, builder, values[place])
            first = builder.gep(array.data, [values[place + 1]])
            pointers.append(builder.bitcast(first, vector.as_pointer()))
        total = builder.fadd(*(builder.load(pointer, align=4) for pointer in pointers))
        builder.store(total, pointers[0], align=4)

    return types.void(target, types.intp, source, types.intp), generate


add_lanes: Any = _add_lanes
