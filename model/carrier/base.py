"""What every carrier core has."""

from ..arrays import Ints
from ..core.design import Design, Observation, Results
from .centring import Centring
from .corrector import Corrector


class CentredDesign(Design):
    centring: Centring
    frames: int
    corrector: Corrector | None = None

    @property
    def samples_per_result(self) -> int:
        return self.centring.frame * self.frames

    @property
    def window(self) -> Observation:
        return Observation(self.samples_per_result, (self.samples_per_result - 1) / 2)

    @property
    def is_corrected(self) -> bool:
        return self.corrector is not None

    def corrected(self, inputs: Ints, results: Results) -> Ints:
        assert self.corrector is not None
        whole = inputs[: len(results.words) * self.samples_per_result]
        return self.corrector.turned_back(
            whole.reshape(-1, self.samples_per_result, 2), results.words[:, 0]
        )
