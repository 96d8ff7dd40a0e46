"""From a refusal to a change of the spec that has been built."""

import itertools
import json
import logging
from collections.abc import Callable, Iterator
from typing import Any

from ..model.errors import BadInput, CheckFailed, Mismatch, Remedy, ToolError
from ..model.kinds import check_spec
from ..model.spec import AskedSpec, asked_spec

log = logging.getLogger(__name__)

Refusal = BadInput | CheckFailed
# Each try is a whole build. The last leaves out all that the spec can do without.
MAX_TRIES = 7
# A user would sooner give up a key of an earlier section.
SECTIONS = "core", "goal", "output", "input", "signal"
NEEDED = "signal.kind", "signal.sample_rate", "signal.band", "signal.complex"
# What most often stands in the way, where a refusal's own remedies are spent.
OBSTACLES = (
    ("core.",),
    ("signal.interference_dbc", "signal.harmonics_dbc", "signal.drift_hz_per_s"),
    ("goal.", "input.packets_per_second"),
)
# As shares of the sample rate. Every kind of core measures this band.
EASY_BAND = 0.1, 0.2


def with_a_suggestion(
    asked: AskedSpec, refusal: Refusal, attempt: Callable[[AskedSpec], object]
) -> Refusal:
    """The same refusal, which also says in words and as data what change was built.

    A change that only moves the refusal on is kept, and the next builds on it. One that meets the
    same refusal again is dropped.
    """
    log.info("refused: %s. Looking for a change that builds", refusal)
    given, kept, latest, tried = _keys_of(asked), dict[str, Any](), refusal, list[Remedy]()
    for number in range(1, MAX_TRIES + 1):
        remedies = _remedies(given | kept, latest) if number < MAX_TRIES else iter(())
        changes = (_changing(given, {**kept, **remedy}) for remedy in remedies)
        fresh = (one for one in changes if one != kept and one not in tried)
        passing = (one for one in fresh if not _ruled_out(asked, one))
        change = next(itertools.chain(passing, [_plainest(asked, given)]))
        if change in tried:
            break
        log.info("trying it with %s", in_words(change))
        try:
            attempt(_changed(asked, change))
        except (Mismatch, ToolError) as fault:
            log.warning("no change could be tried: %s", fault)
            break
        except (BadInput, CheckFailed) as again:
            tried.append(change)
            if not _is_the_same(again, latest):
                kept, latest = dict(change), again
            continue
        advised = type(refusal)(f"{refusal}. It builds with {in_words(change)}")
        advised.suggestion = _by_section(change)
        return advised
    return refusal


def in_words(change: Remedy) -> str:
    given = (f"{key} = {json.dumps(value)}" for key, value in change.items() if value is not None)
    left_out = ", ".join(key for key, value in change.items() if value is None)
    return " and ".join([*given, *[f"{left_out} left out"] * bool(left_out)])


def _keys_of(asked: AskedSpec) -> dict[str, Any]:
    """Those that the user set."""
    table = asked.model_dump(exclude_unset=True, exclude_none=True)
    return {f"{title}.{key}": v for title in SECTIONS for key, v in table.get(title, {}).items()}


def _by_section(keys: Remedy) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    for name, value in keys.items():
        title, key = name.split(".")
        sections.setdefault(title, {})[key] = value
    return sections


def _changed(asked: AskedSpec, change: Remedy) -> AskedSpec:
    sections = _by_section({**_keys_of(asked), **change})
    return asked_spec({"name": asked.name, "seed": asked.seed, **sections})


def _changing(given: Remedy, change: Remedy) -> Remedy:
    return {key: value for key, value in change.items() if value != given.get(key)}


def _ruled_out(asked: AskedSpec, change: Remedy) -> bool:
    try:
        check_spec(_changed(asked, change))
    except (BadInput, CheckFailed):
        return True
    return False


def _remedies(keys: Remedy, refusal: Refusal) -> Iterator[Remedy]:
    """A layout in `[core]` that the user left to `build` is not theirs to change."""
    own = [key for key, value in keys.items() if value is not None and key not in NEEDED]
    for remedy in refusal.remedies:
        if all(key in own for key in remedy if key.startswith("core.") and key != "core.method"):
            yield remedy
    if isinstance(refusal, BadInput):
        yield from ({key: None} for key in own)
    for starts in OBSTACLES:
        yield {key: None for key in own if key.startswith(starts)}


def _is_the_same(again: Refusal, before: Refusal) -> bool:
    """Refusals of one cause offer to change the same keys."""
    first, second = ({key for one in each.remedies for key in one} for each in (again, before))
    return type(again) is type(before) and bool(first & second) and len(before.remedies) > 1


def _plainest(asked: AskedSpec, given: Remedy) -> Remedy:
    band = [share * asked.signal.sample_rate for share in EASY_BAND]
    return {key: None for key in given if key not in NEEDED} | {"signal.band": band}
