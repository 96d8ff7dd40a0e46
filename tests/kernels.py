"""Random kernels. Each comes with its meaning in Python's integers, which no back end shares."""

import random

import numpy as np
from hertzforge.model.fixed import operations as op
from hertzforge.model.fixed.cordic import Cordic
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.values import Rate, as_value, weighted_sum

LOW, HIGH = -200, 255
RESULTS = 4
MAX_BITS = 24


def folded(v):
    return np.where(v < 0, -v - 1, v)


class RandomKernel:
    """Arrays have axes for result, frame and sample, and hold Python integers."""

    def __init__(self, seed, steps=22, rolled=False):
        self.rng = rng = random.Random(seed)
        self.kernel = k = Kernel(
            rng.choice([1, 2, 3, 5]), rng.choice([4, 6]), rng.choice([0, 0, 1]), rolled
        )
        shape = RESULTS, k.frames, k.frame
        draw = np.random.default_rng(seed)
        self.samples = np.where(
            draw.random((RESULTS, 1, 1)) < 0.5,
            draw.integers(LOW, HIGH + 1, shape),
            np.where(draw.random(shape) < draw.choice([0, 0.5, 1], (RESULTS, 1, 1)), LOW, HIGH),
        )
        self.pool = [(k.samples((LOW, HIGH)), self.samples.astype(object)[..., k.skipped :])]
        self.grow(rng.randint(0, 3), Rate.SAMPLE)
        self.add(*self.sum_of_samples())
        self.grow(rng.randint(0, 2), Rate.FRAME)
        self.grow(rng.randint(0, 2), Rate.SAMPLE)
        self.add(*self.sum_of_samples())
        if rng.random() < 0.5:
            self.loop()
        self.grow(rng.randint(0, steps // 2), Rate.FRAME)
        for _ in range(3):
            self.add(*self.over_frames())
        self.grow(rng.randint(0, steps // 2), Rate.RESULT)
        self.words, self.flags = [], np.zeros(RESULTS, int)
        for number in range(rng.randint(1, 3)):
            (value, exact), shift = self.pick(Rate.RESULT), rng.randint(0, 3)
            k.give(f"field_{number}", value, 1, shift)
            self.words.append(np.broadcast_to(exact << shift, (RESULTS, 1, 1)).ravel())
        self.words = np.transpose(self.words).tolist()
        for _ in range(rng.randint(0, 4)):
            (a, x), (b, y), flag = (
                self.pick(Rate.RESULT),
                self.other(Rate.RESULT),
                1 << rng.randrange(8),
            )
            k.flag_if(a > b, flag)
            self.flags |= flag * np.broadcast_to(x > y, (RESULTS, 1, 1)).ravel().astype(int)
        self.flags = self.flags.tolist()

    def add(self, value, exact):
        """Keeps every value short enough to be a word of the result."""
        if any(value is known for known, _ in self.pool):
            return
        surplus = max(max(-value.span[0], value.span[1]).bit_length() - MAX_BITS, 0)
        value, exact = value >> surplus, np.asarray(exact, object) >> surplus
        if value.span[0] == value.span[1]:
            exact = np.full((1, 1, 1), exact.ravel()[-1], object)
        self.pool.append((value, exact))

    def pick(self, rate):
        """Recent values are the likeliest, so that graphs grow deep."""
        some = [entry for entry in self.pool if entry[0].rate == rate] or [(as_value(7), 7)]
        return some[-1 - min(int(self.rng.expovariate(0.5)), len(some) - 1)]

    def other(self, rate):
        if self.rng.random() < 0.25:
            number = self.rng.choice([0, 1, -1, self.rng.randint(-300, 300)])
            return as_value(number), np.full((1, 1, 1), number, object)
        mixes = rate == Rate.SAMPLE and self.rng.random() < 0.6
        framed = [e for e in self.pool if e[0].scope == (Rate.FRAME, 0)] if mixes else []
        return self.rng.choice(framed) if framed else self.pick(rate)

    def grow(self, count, rate):
        steps = [self.linear, self.linear, self.signs, self.choice, self.product, self.table]
        steps += {
            Rate.SAMPLE: [self.polar],
            Rate.FRAME: [self.polar, self.quotient, self.running, self.earlier_frame, self.scan],
            Rate.RESULT: [self.polar, self.quotient, self.scan],
        }[rate]
        for _ in range(count):
            a, x = self.pick(rate)
            if a.rate == rate and a.span[0] < a.span[1]:
                self.add(*self.rng.choice(steps)(a, x, *self.other(rate)))

    def linear(self, a, x, b, y):
        u, v = (self.rng.choice([1, -1, 1, -1, 2, self.rng.randint(-99, 99)]) for _ in range(2))
        shift, c = self.rng.choice([0, 0, 0, 1, 5]), self.rng.choice([0, self.rng.randint(-99, 99)])
        return weighted_sum([(u, a), (v, b), (1, c)], shift), (u * x + v * y + c) >> shift

    def signs(self, a, x, b, y):
        bits = self.rng.randint(3, 9)
        half = 1 << bits - 1
        claimed = (op.fold(a) - a).known_within(-1, 1 << 40)
        return self.rng.choice(
            [
                (op.fold(a), folded(x)),
                (op.with_sign_of(a, b), np.where(x < 0, -y - 1, y)),
                (op.wrapped(a, bits), (x + half) % (2 * half) - half),
                (claimed, folded(x) - x),
            ]
        )

    def choice(self, a, x, b, y):
        return self.rng.choice(
            [
                (op.minimum(a, b), np.minimum(x, y)),
                (op.maximum(a, b), np.maximum(x, y)),
                (op.select(a < b, a + 3, b), np.where(x < y, x + 3, y)),
                (op.select(a > 5, b, a), np.where(x > 5, y, x)),
                (
                    op.select(a > b, a - b, op.select(b < 2, 7, op.select(a < 0, b, a + 1))),
                    np.where(x > y, x - y, np.where(y < 2, 7, np.where(x < 0, y, x + 1))),
                ),
            ]
        )

    def product(self, a, x, b, y):
        bits = self.rng.randint(1, 6)
        half, top = 1 << bits - 1, (1 << bits) - 1
        return op.times_fraction(a, op.clip(b, 0, top), bits), (
            x * np.clip(y, 0, top) + half
        ) >> bits

    def quotient(self, a, x, b, y):
        bits, below = self.rng.randint(1, 7), folded(x)
        exact = (np.minimum(folded(y), below) << bits) // (below + 1)
        return op.proper_fraction(op.fold(b), op.fold(a), bits), exact

    def table(self, a, x, *_):
        bits = self.rng.choice([2, 6])
        entries = [self.rng.randint(-99, 99) for _ in range(1 << bits)]
        half = 1 << bits - 1
        index = ((x + half) % (2 * half)).astype(int)
        return op.lookup(entries, op.wrapped(a, bits) + half), np.array(entries, object)[index]

    def polar(self, a, x, b, y):
        cordic, part = self.rng.choice(
            [(Cordic(steps=3), 0), *((Cordic.with_phase(6), n) for n in (0, 1))]
        )
        exact = cordic.polar(*np.broadcast_arrays(np.asarray(x, int), np.asarray(y, int)))
        return op.polar(cordic, a, b)[part], exact[part].astype(object)

    def scan(self, a, x, b, y):
        def step(earlier, total, value, other):
            return total, earlier + total + value - other

        span, number = (-1 << 29, 1 << 29), self.rng.randrange(2)
        found, exact = (
            self.kernel.scan(step, [(3, span), (a, span)], [(a, b), (b, a), (a, a)]),
            (3, x),
        )
        for row in ((x, y), (y, x), (x, x)):
            exact = step(*exact, *row)
        return found[number].known_within(-1 << 28, 1 << 28) >> 6, exact[number] >> 6

    def each_frame(self, exact):
        return np.broadcast_to(exact, (RESULTS, self.kernel.frames, 1))

    def running(self, a, x, *_):
        counted = np.arange(self.kernel.frames)[:, None] >= a.first_frame
        return self.kernel.running_sum(a), np.cumsum(self.each_frame(x) * counted, axis=1)

    def earlier_frame(self, a, x, *_):
        if a.first_frame + 1 >= self.kernel.frames:
            return a, x
        return self.kernel.frame_before(a), np.roll(self.each_frame(x), 1, axis=1)

    def loop(self):
        """An oscillator, whose step and start are corrected by the sums of its blocks."""
        k, rng, (sample, samples) = self.kernel, self.rng, self.pool[0]
        passes, length, order, low = (
            rng.randint(1, 3),
            rng.randint(1, 2),
            rng.randint(1, 2),
            rng.randint(1, 5),
        )
        length = min(length, samples.shape[2] // 2)
        a, x = rng.choice([e for e in self.pool if e[0].scope == (Rate.FRAME, 0)])
        start, step = (
            k.carried(first, (0, 127), passes) for first in (op.clip(a, 0, 127), as_value(9))
        )
        upper, lower = k.ramp(start, step, 7, low)
        blocks, total = (
            k.block_sums(sample + upper - 2 * lower, length, order),
            k.frame_sum(sample - upper),
        )
        k.carry(start, op.wrapped(start + blocks[0], 7) + 64)
        k.carry(step, op.wrapped(step + total, 7) + 64)
        first, by = np.clip(x, 0, 127), 9
        for _ in range(passes):
            phase = (first + by * np.arange(samples.shape[2])) % 128
            mixed, exact = (
                samples + (phase >> low) - 2 * (phase % (1 << low)),
                (samples - (phase >> low)).sum(2, keepdims=True),
            )
            weights = (
                np.ones(length, int) if order == 1 else length - np.abs(np.arange(-length, length))
            )
            sums = [
                (mixed[..., n * length :][..., : len(weights)] @ weights)[..., None]
                for n in range(len(blocks))
            ]
            last, first, by = first, (first + sums[0] + 64) % 128, (by + exact + 64) % 128
        for pair in ((start, last), (total, exact), (blocks[-1], sums[-1])):
            self.add(*pair)

    def sum_of_samples(self):
        a, x = self.pick(Rate.SAMPLE)
        return self.kernel.frame_sum(a), x.sum(axis=2, keepdims=True)

    def over_frames(self):
        k, (a, x) = self.kernel, self.pick(Rate.FRAME)
        x = self.each_frame(x)[:, a.first_frame :]
        number = self.rng.randrange(x.shape[1])
        return self.rng.choice(
            [
                (k.last(a), x[:, -1:]),
                (k.at_frame(a, a.first_frame + number), x[:, number, None]),
                (k.total(a), x.sum(axis=1, keepdims=True)),
                (k.lowest(a), x.min(axis=1, keepdims=True)),
                (k.highest(a), x.max(axis=1, keepdims=True)),
            ]
        )
