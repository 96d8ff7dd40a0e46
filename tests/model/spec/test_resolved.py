import tomllib

import pytest
from hertzforge.model.spec import (
    AutocorrSpec,
    FftSpec,
    MlpSpec,
    ResnetSpec,
    asked_spec,
    spec_to_toml,
    warn_of_idle_choices,
)
from pydantic_core import to_json
from support import carrier_spec, make_spec

LAYOUT = {"frame": 64, "frames": 1, "decimation": 1, "hidden": (3, 3)}
COMMON = {"method", "frame", "frames"}
TYPES = [
    (MlpSpec, make_spec, {"optimize", "decimation", "hidden", "weights", "recipe"}),
    (FftSpec, make_spec, {"optimize", "decimation", "window", "interpolation"}),
    (AutocorrSpec, carrier_spec, {"optimize", "activation_bits"}),
    (ResnetSpec, carrier_spec, {"dsp", "weight_bits", "activation_bits"}),
]


@pytest.mark.parametrize(("kind", "asked", "keys"), TYPES)
def test_a_resolved_spec_holds_only_its_methods_keys_and_asks_for_itself(kind, asked, keys, caplog):
    resolved = kind.of(asked(), **LAYOUT)
    table = tomllib.loads(spec_to_toml(resolved))
    assert set(table["core"]) == COMMON | keys
    assert set(table["input"]) == {"format", "bits", "encoding", "packets"}
    assert ("modulations" in table["signal"]) != ("harmonics_dbc" in table["signal"])
    assert kind.of(asked_spec(resolved)) == resolved
    warn_of_idle_choices(asked_spec(resolved), resolved)
    assert not caplog.records


@pytest.mark.parametrize(
    ("kind", "asked", "keys", "warned"),
    [
        (FftSpec, make_spec, {"hidden": [3, 3], "weights": "multibit"}, ["hidden"]),
        (MlpSpec, make_spec, {"window": "none", "dsp": True}, ["window"]),
        (MlpSpec, make_spec, {"optimize": "speed", "dsp": True}, []),
        (FftSpec, make_spec, {"combine": "mean", "dsp": False}, ["combine"]),
        (AutocorrSpec, carrier_spec, {"weight_bits": 6, "decimation": 1}, ["weight_bits"]),
        (ResnetSpec, carrier_spec, {"optimize": "area", "recipe": "paper"}, ["recipe"]),
    ],
)
def test_a_changed_key_that_the_core_ignores_is_warned_of(kind, asked, keys, warned, caplog):
    spec = asked(core=keys)
    warn_of_idle_choices(spec, kind.of(spec, **LAYOUT))
    assert [record.args[0] for record in caplog.records] == warned


@pytest.mark.parametrize("keys", [{"dsp": False}, {"optimize": "area"}])
def test_a_key_left_out_differs_from_any_value_even_as_json(keys):
    assert to_json(carrier_spec(core=keys)) != to_json(carrier_spec())


def test_a_network_has_dsp_blocks_unless_it_is_denied_them():
    assert ResnetSpec.of(carrier_spec(), **LAYOUT).core.dsp
    assert not ResnetSpec.of(carrier_spec(core={"dsp": False}), **LAYOUT).core.dsp
