"""Where a training has got to, as a file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock

from ....files.atomic import replacing


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    network: torch.nn.Module
    optimiser: torch.optim.Optimizer

    def lock(self) -> FileLock:
        return FileLock(self.path.with_suffix(".lock"))

    def resume(self) -> int:
        """Restore the network and the optimiser. Returns the steps that they have taken."""
        if not self.path.exists():
            return 0
        saved = torch.load(self.path, map_location="cpu", weights_only=True)
        self.network.load_state_dict(saved["network"])
        self.optimiser.load_state_dict(saved["optimiser"])
        return int(saved["steps"])

    def save(self, steps: int) -> None:
        states = {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        with replacing(self.path) as draft:
            torch.save({"steps": steps, **states}, draft)
