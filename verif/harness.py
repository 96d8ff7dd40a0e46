"""The fast way through a core's Verilog: millions of clocks a second, output always taken."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..hdl.tools import scratch_folder
from ..model.arrays import Ints
from ..model.cores.design import Results
from ..model.errors import CheckFailed
from ..model.signals.converter import port_words
from ..model.spec import Spec
from .verilator import find_verilator

# Far longer than the longest transform, so a core that is silent for this long is stuck.
PATIENCE_CLOCKS = 5_000_000


@dataclass(frozen=True)
class Trace:
    results: Results
    input_clocks: Ints
    result_clocks: Ints


class Session:
    """One simulation from reset, fed in as many pieces as the caller likes."""

    def __init__(self, process: subprocess.Popen[bytes], samples_per_result: int) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._requests, self._replies = process.stdin, process.stdout
        self._samples_per_result = samples_per_result
        self._fed = 0

    def feed(self, words: Ints) -> Trace:
        """Offer these port words on every clock, and wait for each result that they complete."""
        before = self._fed // self._samples_per_result
        self._fed += len(words)
        due = self._fed // self._samples_per_result - before
        self._requests.write(np.array([len(words), due, PATIENCE_CLOCKS], np.int64).tobytes())
        self._requests.write(words.astype(np.int64).tobytes())
        self._requests.flush()
        taken, given = self._read(2)
        input_clocks, results = self._read(taken), self._read(3 * given).reshape(-1, 3)
        if (taken, given) != (len(words), due):
            raise CheckFailed(
                f"the Verilog took {taken} of {len(words)} samples and gave {given} results, "
                f"where the model gives {due}"
            )
        return Trace(Results(results[:, 0], results[:, 1]), input_clocks, results[:, 2])

    def _read(self, count: int) -> Ints:
        reply = self._replies.read(8 * count)
        if len(reply) < 8 * count:
            raise CheckFailed("the simulation of the Verilog stopped early")
        return np.frombuffer(reply, np.int64)


@dataclass(frozen=True)
class Harness:
    simulator: Path
    spec: Spec
    samples_per_result: int

    @contextmanager
    def session(self) -> Iterator[Session]:
        pipe = subprocess.PIPE
        with subprocess.Popen([self.simulator], stdin=pipe, stdout=pipe) as process:
            try:
                yield Session(process, self.samples_per_result)
            finally:
                process.kill()

    def trace(self, words: Ints) -> Trace:
        with self.session() as session:
            return session.feed(words)

    def results(self, samples: Ints) -> Results:
        """As `Design.results`, but by the Verilog."""
        return self.trace(port_words(self.spec.input, samples)).results


@contextmanager
def compile_harness(verilog: str, spec: Spec, samples_per_result: int) -> Iterator[Harness]:
    with scratch_folder() as folder:
        shutil.copy(Path(__file__).with_name("harness.cpp"), folder)
        arguments = ["-O3", "-MAKEFLAGS", "OPT_FAST=-O2", "harness.cpp"]
        simulator = find_verilator().compile(folder, verilog, spec.name, arguments)
        yield Harness(simulator, spec, samples_per_result)
