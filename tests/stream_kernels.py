"""Random stream kernels, each with its meaning in Python's integers."""

import random

import numpy as np
from hertzforge.model.fixed import operations as op
from hertzforge.model.fixed.kernel import Kernel
from hertzforge.model.fixed.values import Rate, as_value
from kernels import HIGH, LOW, RandomKernel

FRAMES, RUN = 3, 8


class RandomStream(RandomKernel):
    """`inputs` and `expected` have a row for each frame."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.kernel = k = Kernel(frame=RUN * rng.randint(10, 12))
        draw, number = np.random.default_rng(seed), np.arange(k.frame)
        samples, step = (
            draw.integers(LOW, HIGH + 1, (FRAMES, k.frame)),
            draw.integers(0, 128, FRAMES),
        )
        samples[0] = draw.choice([LOW, HIGH], k.frame, p=[0.1, 0.9])
        self.inputs, tuning = {"samples": samples, "step": step}, k.input("step", (0, 127))
        self.pool = [
            (k.ramp(as_value(0), tuning, 7, 2)[0], step[:, None] * number % 128 >> 2),
            (k.samples((LOW, HIGH)), samples),
        ]
        steps = [self.linear, self.signs, self.choice, self.table, self.bits, self.memory]
        for _ in range(rng.randint(0, 7)):
            if (picked := self.pick(Rate.SAMPLE))[0].rate == Rate.SAMPLE:
                self.add(*rng.choice(steps)(*picked, *self.other(Rate.SAMPLE)))
        (a, x), (b, y), (c, z) = (self.pick(Rate.SAMPLE) for _ in range(3))
        order, dropped = rng.randint(1, 2), rng.randint(0, 3)
        weights = np.ones(RUN, int) if order == 1 else RUN - np.abs(np.arange(-RUN, RUN))
        starts = range(0, k.frame - len(weights) + 1, RUN)
        self.expected = {}
        for name, value, exact in (
            ("sample", a + self.pool[0][0] + self.pool[1][0], x + self.pool[0][1] + samples),
            ("total", k.frame_sum(b), y.sum(axis=1)),
            ("same_step", tuning, step),
            (
                "block",
                k.decimating_sum(c, RUN, order),
                np.transpose([z[:, n:][:, : len(weights)] @ weights for n in starts]),
            ),
        ):
            k.emit(name, value, dropped)
            self.expected[name] = (exact >> dropped).tolist()

    def add(self, value, exact):
        if value.rate == Rate.SAMPLE:
            super().add(value, np.reshape(exact, (FRAMES, -1)))

    def bits(self, a, x, b, y):
        return self.rng.choice(
            [(a & b, x & y), (a | b, x | y), (a ^ b, x ^ y), (op.times(a, b), x * y)]
        )

    def memory(self, a, x, *_):
        count = self.rng.randint(1, 4)
        taps = [np.hstack([0 * x[:, :n], x[:, : x.shape[1] - n]]) for n in range(count + 1)]
        k = self.kernel
        return self.rng.choice(
            [(k.delayed(a, count), taps[-1]), (k.moving_sum(a, count), sum(taps[:-1]))]
        )
