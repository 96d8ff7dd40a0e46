"""The sizes of network that train in reasonable time."""

from ..errors import BadInput
from ..spec import Spec

MAX_FRAME = 256
MAX_FIRST_LAYER = 1280


def check_mlp(spec: Spec) -> None:
    frame, hidden = spec.core.frame, spec.core.hidden
    if frame is not None and frame > MAX_FRAME:
        raise BadInput(f"core.frame = {frame}: an MLP's frame is at most {MAX_FRAME}")
    if frame is not None and hidden is not None and frame * hidden[0] > MAX_FIRST_LAYER:
        raise BadInput(
            f"core.frame = {frame} and core.hidden = {list(hidden)} make {frame * hidden[0]} "
            f"weights in the first layer: the limit is {MAX_FIRST_LAYER}"
        )
