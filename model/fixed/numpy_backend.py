"""Kernels in NumPy: the golden model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Ints
from .graph import Graph, with_operands
from .integers import fold, proper_fraction, shift_left, times_fraction, with_sign_of
from .kernel import Kernel
from .spans import require_within
from .values import (
    BITWISE,
    MACHINE_BITS,
    Angle,
    AtFrame,
    Bitwise,
    Block,
    BlockSums,
    Carried,
    Claim,
    Constant,
    Delay,
    Fold,
    FrameBefore,
    FrameSum,
    Input,
    Integral,
    LastFrame,
    Length,
    Lookup,
    Maximum,
    Minimum,
    Product,
    Quotient,
    Ramp,
    RampFraction,
    Rate,
    RunningMaximum,
    RunningMinimum,
    RunningSum,
    Scan,
    Scanned,
    Select,
    Sum,
    Value,
    WithSign,
    Wrapped,
)

# Samples are gone over so many at a time, and so many more for each value that is worked out. Few
# stay in the cache and take little memory, but each value has a cost for each chunk.
MIN_CHUNK, CHUNK_FOR_A_VALUE, MAX_CHUNK = 1 << 14, 200, 1 << 19


def evaluate(
    kernel: Kernel, values: Sequence[Value], inputs: Mapping[str, Ints], checked: bool = False
) -> list[Ints]:
    """Each value for every result: a row of its frames, or one number.

    Each input has a row for each frame. If `checked`, every value is held to its span.
    """
    graph, rows = Graph(values), len(next(iter(inputs.values())))
    samples = min(MIN_CHUNK + CHUNK_FOR_A_VALUE * len(graph.order), MAX_CHUNK)
    count, step = rows // kernel.frames, max(samples // max(kernel.frames * kernel.frame, 1), 1)
    by_result = {name: each.reshape(count, -1 if count else 0) for name, each in inputs.items()}
    chunks = [
        _evaluated(
            kernel,
            graph,
            values,
            {n: v[start : start + step] for n, v in by_result.items()},
            checked,
        )
        for start in range(0, max(count, 1), step)
    ]
    return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]


def _evaluated(
    kernel: Kernel, graph: Graph, values: Sequence[Value], inputs: Mapping[str, Ints], checked: bool
) -> list[Ints]:
    """Each input has a row for each result."""
    count, known = len(next(iter(inputs.values()))), dict[Value, Any]()

    def work_out(order: Iterable[Value]) -> None:
        for value in (each for each in order if each not in known):
            if isinstance(value, Input):
                known[value] = _shaped(kernel, value, inputs[value.name])
            else:
                operands = [known[each] for each in value.operands]
                known[value] = _computed(value, operands, kernel, count)
            if checked and count:
                _check(kernel, value, known[value], count)

    for _ in range(graph.passes - 1):
        work_out(with_operands(graph.carried.values()))
        following = {
            variable: _own(value, known[value]) for variable, value in graph.carried.items()
        }
        known = {
            value: found for value, found in known.items() if value not in graph.varying
        } | following
    work_out(with_operands(values))
    return [_trimmed(kernel, value, known[value], count) for value in values]


def kernel_results(
    kernel: Kernel, inputs: Mapping[str, Ints], checked: bool = False
) -> tuple[Ints, Ints]:
    """A row of words for each result, and its flags."""
    roots = [*(out.value for out in kernel.outputs), *(test for _, test in kernel.flags)]
    found = iter(evaluate(kernel, roots, inputs, checked))
    words = np.column_stack([next(found) << out.shift for out in kernel.outputs])
    flags = np.zeros(len(words), np.int64)
    for (flag, _), test in zip(kernel.flags, found, strict=True):
        flags |= test >> MACHINE_BITS - 1 & flag
    return words, flags


def emitted(kernel: Kernel, inputs: Mapping[str, Ints], checked: bool = False) -> dict[str, Ints]:
    """What a stream kernel gives for each frame: a row of samples or of blocks, or one number."""
    found = evaluate(kernel, [out.value for out in kernel.outputs], inputs, checked)
    pairs = zip(kernel.outputs, found, strict=True)
    return {out.name: shift_left(each, out.shift)[:, 0] for out, each in pairs}


def _shaped(kernel: Kernel, value: Input, given: Ints) -> Ints:
    """Every array has axes for result, frame and sample."""
    if value.rate == Rate.SAMPLE:
        return given.reshape(-1, kernel.frames, kernel.frame)[..., kernel.skipped :]
    return given.reshape(-1, kernel.frames if value.rate == Rate.FRAME else 1, 1)


def _check(kernel: Kernel, value: Value, found: Any, count: int) -> None:
    reached = _trimmed(kernel, value, found, count)
    require_within((int(reached.min()), int(reached.max())), value.span, type(value).__name__)


def _own(value: Value, found: Any) -> Ints:
    """Some nodes also hold the values of the nodes that pick from them."""
    return found[0] if isinstance(value, Length | Ramp | BlockSums | Scan) else found


def _trimmed(kernel: Kernel, value: Value, found: Any, count: int) -> Ints:
    if isinstance(value, BlockSums):
        return np.moveaxis(found[..., 0], 0, -1)
    found = _own(value, found)
    if value.rate == Rate.SAMPLE:
        return found
    if value.rate == Rate.RESULT:
        return np.broadcast_to(found, (count, 1, 1))[:, 0, 0]
    return np.broadcast_to(found, (count, kernel.frames, 1))[:, value.first_frame :, 0]


def _computed(value: Value, operands: list[Any], kernel: Kernel, count: int) -> Any:
    if isinstance(value, Angle | RampFraction | Block | Scanned):
        return operands[0][value.number if isinstance(value, Block | Scanned) else 1]
    pairs = zip(value.operands, operands, strict=True)
    x = [_own(operand, found) for operand, found in pairs]
    match value:
        case Constant():
            return np.int64(value.number)
        case Sum():
            return _sum(value, x)
        case Claim() | Carried():
            return x[0]
        case Fold():
            return fold(*x)
        case WithSign():
            return with_sign_of(*x)
        case Select():
            return np.where(x[0] < 0, x[1], x[2])
        case Minimum():
            return np.minimum(*x)
        case Maximum():
            return np.maximum(*x)
        case Bitwise():
            return BITWISE[value.symbol](*x)
        case Delay():
            zeros = np.zeros_like(x[0][..., : value.samples])
            return np.concatenate([zeros, x[0][..., : -value.samples]], axis=2)
        case Integral():
            return np.cumsum(x[0], axis=2)
        case Product():
            return times_fraction(x[0], x[1], value.bits) if value.bits else x[0] * x[1]
        case Quotient():
            # In a frame where they do not exist, the operands may hold anything.
            return proper_fraction(x[0], np.maximum(x[1], 0), value.bits)
        case Wrapped():
            return (x[0] - value.span[0]) % (1 << value.bits) + value.span[0]
        case Lookup():
            return np.take(value.table, x[0], mode="clip")
        case Length():
            return value.cordic.polar(*np.broadcast_arrays(*x))
        case Ramp():
            n = np.arange(kernel.frame - kernel.skipped)
            phase = np.broadcast_to(x[0], (count, kernel.frames, 1)) + x[1] * n
            # This may wrap, in bits far above those that count.
            phase = phase + x[2] * (n * (n - 1) // 2) if x[2:] else phase
            return phase >> value.low_bits & value.span[1], phase & (1 << value.low_bits) - 1
        case Scan():
            return _scanned(value, x, kernel, count)
        case BlockSums():
            return _block_sums(value, x[0])
        case FrameSum():
            return np.einsum("rfs->rf", x[0])[..., None]
    return _across_frames(value, np.broadcast_to(x[0], (count, kernel.frames, 1)))


def _scanned(scan: Scan, operands: list[Any], kernel: Kernel, count: int) -> list[Any]:
    state, width = operands[: len(scan.state)], len(scan.row)
    for start in range(len(state), len(operands), width):
        known = dict(zip(scan.state + scan.row, state + operands[start:], strict=False))
        for value in (each for each in with_operands(scan.following) if each not in known):
            known[value] = _computed(value, [known[v] for v in value.operands], kernel, count)
        state = [_own(value, known[value]) for value in scan.following]
    return state


def _sum(value: Sum, operands: list[Ints]) -> Ints:
    total: Any = None
    for weights, constant, shift in value.in_stages():
        for weight, operand in zip(weights, operands, strict=True):
            if total is None:
                total = operand if weight == 1 else weight * operand
            else:
                total = total - operand if weight == -1 else total + weight * operand
        total = total + constant if constant else total
        total = total >> shift if shift else total
    return total


def _block_sums(value: BlockSums, samples: Ints) -> Ints:
    length, runs = value.length, samples.shape[2] // value.length
    samples = samples[..., : runs * length].reshape(*samples.shape[:2], runs, length)
    sums = np.einsum("rfbs->brf", samples)
    if value.order == 2:
        rising = np.einsum("rfbs,s->brf", samples, np.arange(length))
        sums = rising[:-1] + (length * sums - rising)[1:]
    return sums[..., None]


def _across_frames(value: Value, frames: Ints) -> Ints:
    if isinstance(value, LastFrame):
        return frames[:, -1:]
    if isinstance(value, AtFrame):
        return frames[:, value.number, None]
    if isinstance(value, FrameBefore):
        return np.roll(frames, 1, axis=1)
    step = {RunningSum: np.add, RunningMinimum: np.minimum, RunningMaximum: np.maximum}[type(value)]
    running, counted = np.zeros(frames.shape, np.int64), np.s_[:, value.first_frame :]
    step.accumulate(frames[counted], axis=1, out=running[counted])
    return running
