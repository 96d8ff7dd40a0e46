import math
import tomllib

import pytest
from hertzforge.model.errors import BadInput
from hertzforge.model.kinds import design_core
from hertzforge.model.spec import load_spec, parse_spec, spec_to_toml
from hertzforge.model.spec.files import KNOWN_KEYS
from hertzforge.model.spec.names import legal_name, name_problem
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLES, make_spec

SHORTEST = "[signal]\nsample_rate = 400\nband = [45, 55]\n"


def load(tmp_path, text, name="mains.toml"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_spec(path)


def test_defaults_are_those_of_the_contract(tmp_path):
    spec = load(tmp_path, SHORTEST)
    assert (spec.name, spec.seed) == ("mains", 0)
    assert spec.signal.snr_db == (10, 40)
    assert spec.signal.level_dbfs == (-30, -3)
    assert (spec.signal.dc, spec.signal.harmonics_dbc) == (0.02, -40)
    assert (spec.input.format, spec.input.bits, spec.input.encoding) == ("pcm", 12, "signed")


def test_streams_have_a_lower_default_level(tmp_path):
    assert load(tmp_path, SHORTEST + "[input]\nformat = 'ternary'").signal.level_dbfs == (-30, -6)


def test_a_file_saved_on_windows_is_the_same_spec(tmp_path):
    saved = b"\xef\xbb\xbf" + SHORTEST.replace("\n", "\r\n").encode()
    assert load(tmp_path, saved) == load(tmp_path, SHORTEST)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("# nothing\n", "empty"),
        ("[signal", "not valid TOML"),
        (SHORTEST.encode("utf-16"), "UTF-8"),
        ("seed = 1", r"\[signal\] is missing"),
        ("signal = 3", r"must be a section"),
        ("[signal]\nband = [1, 2]", "signal.sample_rate is missing"),
        (SHORTEST.replace("55", "201"), r"band = \[45, 201\].*Nyquist frequency, 200 Hz"),
        (SHORTEST.replace("45", "0"), "above 0"),
        (SHORTEST.replace("45", "60"), "lower value comes first"),
        (SHORTEST.replace("45", "55"), "wide"),
        (SHORTEST.replace("45", "nan"), "band holds NaN"),
        (SHORTEST.replace("400", "inf"), "sample_rate = Infinity"),
        (SHORTEST.replace("400", '"400"'), "sample_rate.*number"),
        (SHORTEST.replace("400", "true"), "sample_rate.*number"),
        (
            SHORTEST.replace("sample_rate", "samplerate"),
            "unknown key.*did you mean signal.sample_rate",
        ),
        (SHORTEST + "bits = 12", "unknown key signal.bits; did you mean input.bits"),
        (SHORTEST + "harmonics_dbc = nan", "harmonics_dbc = NaN"),
        (SHORTEST + "harmonics_dbc = -3", "at most -6"),
        (SHORTEST + "snr_db = [1, 2, 3]", "two numbers"),
        (SHORTEST + "level_dbfs = [-90, -3]", "below one step"),
        ('name = "module"\n' + SHORTEST, "keyword"),
        ('name = "logic"\n' + SHORTEST, "keyword"),
        ('name = "aclk"\n' + SHORTEST, "port"),
        ('name = "a; endmodule"\n' + SHORTEST, "only letters"),
        ('name = "a\\n"\n' + SHORTEST, "only letters"),
        (SHORTEST + "[core]\nframe = 1000000000", "frame = 1000000000.*2048"),
        (SHORTEST + "[core]\nhidden = [3, 5000]", "hidden holds 5000.*16"),
        (SHORTEST + "[input]\nclock_hz = 100", "clock_hz.*400 Hz"),
        (SHORTEST + "[input]\nformat = 'comparator'", "needs input.clock_hz"),
        (
            SHORTEST + "[input]\nformat = 'comparator'\nclock_hz = 12e6",
            "multiple.*such as 12006400",
        ),
        (SHORTEST + "[input]\nformat = 'bitstream'\npackets = true", "needs format = 'pcm'"),
        (SHORTEST + "[input]\noversampling = 512", "oversampling = 512.*256"),
        (SHORTEST + "#" * 2**20, "too large"),
    ],
    ids=lambda value: repr(value)[-32:],
)
def test_a_bad_spec_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("core", "cause"),
    [
        ({"method": "fft", "frame": 11}, "power of two"),
        ({"method": "fft", "frame": 4}, "power of two"),
        ({"method": "mlp", "frame": 512}, "at most 256"),
        ({"method": "mlp", "frame": 256, "hidden": [16, 16]}, "limit is 1280"),
        ({"decimation": 2}, "fold the band.*at most 1"),
        ({"frame": 1024, "frames": 4096}, "limit is 1048576"),
        ({"method": "goertzel"}, "'mlp' or 'fft'"),
    ],
)
def test_sizes_that_a_method_cannot_build_are_refused(core, cause):
    with pytest.raises(BadInput, match=cause):
        design_core(make_spec(core=core))


@given(st.text())
def test_any_file_name_becomes_a_legal_module_name(stem):
    assert name_problem(legal_name(stem)) is None


@pytest.mark.parametrize(
    ("stem", "name"),
    [("50 Hz-mains", "core_50_Hz_mains"), ("réseau", "reseau"), ("wire", "core_wire")],
)
def test_the_default_name_stays_near_the_file_name(stem, name):
    assert legal_name(stem) == name


TOML_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@pytest.mark.parametrize("key", KNOWN_KEYS)
@given(value=TOML_VALUES)
def test_any_value_is_refused_in_one_line_or_survives_a_round_trip(key, value):
    table = {"signal": {"sample_rate": 400, "band": [45, 55], "harmonics_dbc": -math.inf}}
    section, _, name = key.rpartition(".")
    (table.setdefault(section, {}) if section else table)[name] = value
    try:
        spec = parse_spec(table)
    except BadInput as error:
        assert "\n" not in str(error)
    else:
        assert parse_spec(tomllib.loads(spec_to_toml(spec))) == spec


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
def test_each_example_loads(path):
    assert load_spec(path).name == path.stem


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (SHORTEST + "modulations = ['qpsk']", 'signal.modulations = ["qpsk"] has no effect'),
        (
            SHORTEST + "kind = 'cfo'\nharmonics_dbc = -20",
            "signal.harmonics_dbc = -20 has no effect",
        ),
        (SHORTEST + "[input]\noversampling = 32", "input.oversampling = 32 has no effect"),
        (SHORTEST + "[input]\nformat = 'ternary'\nbits = 8", "input.bits = 8 has no effect"),
        (SHORTEST + "[input]\nresistor_ohms = 100", "input.resistor_ohms = 100.0 has no effect"),
    ],
)
def test_a_key_of_another_kind_or_format_is_dropped_with_a_warning(tmp_path, caplog, text, told):
    spec = load(tmp_path, text)
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert told in caplog.text
    assert told.split()[0].partition(".")[2] not in spec_to_toml(spec)


def test_such_a_key_at_its_default_is_dropped_in_silence(tmp_path, caplog):
    text = SHORTEST + "samples_per_symbol = [4, 16]\n[input]\noversampling = 64"
    assert load(tmp_path, text) == load(tmp_path, SHORTEST)
    assert not caplog.records
