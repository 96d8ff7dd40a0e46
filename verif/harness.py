"""The fast way through a core's Verilog: millions of clocks a second, output always taken."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..hdl.tools import scratch_folder
from ..model.arrays import Ints
from ..model.core.design import Design, Results
from ..model.core.interface import TID_PLACE, TLAST, Interface
from ..model.errors import Mismatch
from ..model.spec import Spec
from .verilator import find_verilator

# Far longer than the longest transform, so a core that is silent for this long is stuck.
PATIENCE_CLOCKS = 5_000_000
# A long ring-down takes longer still, by up to this much for each sample.
PATIENCE_PER_SAMPLE = 4000


@dataclass(frozen=True)
class Trace:
    results: Results
    input_clocks: Ints
    result_clocks: Ints
    corrected: Ints
    """Port words, as `corrected_words` gives them."""
    corrected_clocks: Ints


class Session:
    """One simulation from reset, fed in as many pieces as the caller likes."""

    def __init__(self, process: subprocess.Popen[bytes], patience: int, fields: int) -> None:
        assert process.stdin is not None and process.stdout is not None
        self._requests, self._replies, self._patience = process.stdin, process.stdout, patience
        self._given, self._columns = 0, fields + 2

    def feed(self, words: Ints, total_due: int | None = None) -> Trace:
        """Offer port words on every clock. The last piece says how many results are due in all."""
        due = 0 if total_due is None else max(total_due - self._given, 0)
        self._requests.write(np.array([len(words), due, self._patience], np.int64).tobytes())
        self._requests.write(words.astype(np.int64, copy=False).tobytes())
        self._requests.flush()
        taken, given, count = self._read(3)
        input_clocks, results = self._read(taken), self._read(self._columns * given)
        results, corrected = results.reshape(-1, self._columns), self._read(2 * count)
        self._given += given
        if taken < len(words) or total_due not in (None, self._given):
            expected = "" if total_due is None else f", where the model gives {total_due}"
            raise Mismatch(
                f"the Verilog took {taken} of {len(words)} samples and gave {self._given} "
                f"results{expected}"
            )
        return Trace(
            Results(results[:, :-2], results[:, -2]),
            input_clocks,
            results[:, -1],
            corrected[::2],
            corrected[1::2],
        )

    def _read(self, count: int) -> Ints:
        reply = self._replies.read(8 * count)
        if len(reply) < 8 * count:
            raise Mismatch("the simulation of the Verilog stopped early")
        return np.frombuffer(reply, np.int64)


@dataclass(frozen=True)
class Harness:
    simulator: Path
    spec: Spec
    interface: Interface

    @contextmanager
    def session(self) -> Iterator[Session]:
        samples = self.interface.window // self.interface.input.transfers_per_sample
        pipe, patience = subprocess.PIPE, PATIENCE_CLOCKS + PATIENCE_PER_SAMPLE * samples
        with subprocess.Popen([self.simulator], stdin=pipe, stdout=pipe) as process:
            try:
                yield Session(process, patience, len(self.interface.fields))
            finally:
                process.kill()

    def trace(self, words: Ints, due: int) -> Trace:
        with self.session() as session:
            return session.feed(words, due)

    def words(self, samples: Ints, start: int = 0) -> Ints:
        """Port words for samples from number `start` on. Each result's samples are one packet."""
        words, length = self.interface.input.words(samples), self.interface.hop
        if self.interface.input.packets:
            words[(-1 - start) % length :: length] |= TLAST
        return words

    def words_in_turn(self, channels: Sequence[Ints], start: int = 0) -> Ints:
        """The same for each channel's samples, interleaved."""
        each = [self.words(samples, start) | n << TID_PLACE for n, samples in enumerate(channels)]
        return np.stack(each, axis=1).ravel()

    def results(self, samples: Ints) -> Results:
        """As `Design.results`, but by the Verilog's first channel."""
        return self.trace(self.words(samples), len(samples) // self.interface.hop).results


@contextmanager
def compile_harness(verilog: str, spec: Spec, design: Design) -> Iterator[Harness]:
    interface = design.interface
    with scratch_folder() as folder:
        shutil.copy(Path(__file__).with_name("harness.cpp"), folder)
        arguments = ["-O3", "-MAKEFLAGS", "OPT_FAST=-O2", "harness.cpp"]
        arguments += ["-CFLAGS", f"-DFIELDS={len(interface.fields)}"]
        if interface.input.packets:
            arguments += ["-CFLAGS", "-DPACKETS"]
        if interface.input.channels > 1:
            arguments += ["-CFLAGS", "-DCHANNELS"]
        if interface.is_corrected:
            arguments += ["-CFLAGS", f"-DCORRECTED={interface.hop}"]
        if interface.input.loop_clocks:
            arguments += ["-CFLAGS", f"-DLOOP_PERIOD={interface.input.loop_clocks}"]
        simulator = find_verilator().compile(folder, verilog, spec.name, arguments)
        yield Harness(simulator, spec, interface)
