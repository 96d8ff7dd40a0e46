"""What an elaborated core holds: its programs and its memories."""

from collections.abc import Iterator
from typing import NamedTuple

from amaranth.hdl import Fragment, Shape
from amaranth.lib.memory import Memory

from ...model.store.built import MemorySize
from ..sequencer import Sequencer
from ..sequencer.listing import Listing


class Inventory(NamedTuple):
    listings: list[Listing]
    memories: list[MemorySize]


def inventory_of(core: Fragment) -> Inventory:
    found = Inventory([], [])
    for name, part in _parts(core, ()):
        if isinstance(part, Sequencer):
            found.listings.append(Listing.of(name, part.program))
        elif isinstance(part, Memory):
            bits = Shape.cast(part.shape).width
            found.memories.append(MemorySize(name=name, words=part.depth, bits=bits))
    return found


def _parts(fragment: Fragment, path: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    """Each with the start of its nets' names in the Verilog."""
    yield from (("_".join(path), origin) for origin in fragment.origins or ())
    for part, name, _ in fragment.subfragments:
        yield from _parts(part, (*path, name) if name else path)
