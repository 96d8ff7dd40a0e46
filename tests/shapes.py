"""Shapes of core that between them take every branch of the generators."""

from support import DEFAULTS

WIDE = {"band": [0.1, 49.9], "dc": 0.1}
FFT_SHAPES = [
    (8, WIDE, {}, {}),
    (8, WIDE, {"bits": 2}, {"window": "none", "interpolation": "quadratic"}),
    (
        16,
        {"band": [10, 30]},
        {"bits": 24, "encoding": "offset"},
        {"interpolation": "quadratic"},
    ),
    (32, WIDE, {"bits": 8}, {"interpolation": "peak"}),
    (64, {"band": [40, 49]}, {"encoding": "offset"}, {"window": "none"}),
    (1024, WIDE | {"snr_db": 90}, {"bits": 17}, {}),
]

FFT = {"method": "fft", "frame": 16}
SMALL = {"frame": 12, "hidden": [3, 2]}
LOW = DEFAULTS | {"band": [1, 1.5]}
QUIET = DEFAULTS | {"level_dbfs": [-30, -6]}
PHASE = {"method": "phase"}
ALL_FIELDS = {"fields": ["uncertainty_hz", "snr_db", "flags"]}
VOICE = DEFAULTS | {"band": [4, 42]}, {}, PHASE | {"frame": 80}
HARMONIC_FIT = (
    {"band": [6, 6.5], "snr_db": 60, "level_dbfs": -6, "harmonics_dbc": -30},
    {"bits": 16},
    PHASE | {"frame": 32},
)
SHAPES = {
    "phase from a short search": (DEFAULTS | {"band": [15, 35]}, {}, PHASE | {"frame": 36}),
    "gain control": (DEFAULTS, {}, SMALL),
    "mean taken off": (DEFAULTS | {"dc": 0.3}, {}, SMALL | {"weights": "binary"}),
    "several probes": (DEFAULTS | {"band": [15, 30]}, {"bits": 16}, SMALL | {"frames": 3}),
    "mean of frames": ({}, {}, SMALL | {"frames": 5, "combine": "mean"}),
    "two frames": ({}, {}, FFT | {"frames": 2, "window": "none"}),
    "many frames": ({"snr_db": 80}, {"bits": 24}, FFT | {"frames": 300}),
    "long frames": (DEFAULTS | {"dc": 0.3}, {}, {"method": "fft", "frame": 128, "frames": 3}),
    "decimated": (LOW, {}, FFT | {"decimation": 13, "frames": 4}),
    "mirrored": (DEFAULTS | {"band": [48, 49]}, {}, FFT | {"decimation": 10}),
    "packets": (DEFAULTS, {"packets": True}, FFT),
    "decimated packets": (LOW, {"packets": True}, FFT | {"decimation": 12, "frames": 3}),
    "stream into the FFT": ({}, {"format": "bitstream", "oversampling": 50}, FFT),
    "ternary into the FFT": ({}, {"format": "ternary", "oversampling": 256}, FFT),
    "more units than clocks": (DEFAULTS, {}, {"frame": 5, "hidden": [7, 6]}),
    "ramps": (QUIET, {"format": "bitstream", "oversampling": 24}, SMALL | {"frames": 3}),
    "ramps on ternary": (QUIET, {"format": "ternary"}, SMALL | {"weights": "ternary"}),
    "counters": ({}, {"format": "ternary", "oversampling": 8}, SMALL | {"weights": "binary"}),
}
# Their searches are fine enough to tell where a second tone is.
PLACING = {
    "real": {"signal": DEFAULTS | {"band": [4, 46]}, "core": PHASE | {"frame": 128}},
    "I/Q": {
        "signal": DEFAULTS | {"band": [-42, 42], "complex": True},
        "core": PHASE | {"frame": 64},
    },
}
# Their pipelines are too large for a test, or there is none.
SEQUENCER_SHAPES = {
    "phase from a padded search": (DEFAULTS | {"band": [4, 42]}, {}, PHASE | {"frame": 48}),
    "phase of mirrored packets": (
        DEFAULTS | {"band": [47.9, 48]},
        {"packets": True},
        PHASE | {"frame": 16, "frames": 6, "decimation": 8},
    ),
    "phase with harmonics": HARMONIC_FIT,
    "phase of a stream": (
        QUIET,
        {"format": "bitstream", "oversampling": 32},
        PHASE | {"frame": 24},
    ),
    "phase beside hum": (
        DEFAULTS | {"band": [15, 35], "interference_dbc": 0},
        {},
        PHASE | {"frame": 96},
    ),
}

CLEAR = {"snr_db": [10, 30]}
CARRIER_SHAPES = {
    "packets of three frames": {
        "signal": CLEAR | {"samples_per_symbol": [20, 40]},
        "input": {"packets": True, "bits": 17, "encoding": "offset"},
        "core": {"frame": 128, "frames": 3, "activation_bits": 6},
    },
    "no DC and few bits": {
        "signal": CLEAR | {"dc": 0, "level_dbfs": -9, "band": [-0.45, -0.1]},
        "input": {"bits": 5},
        "core": {"frame": 4096, "activation_bits": 3},
    },
    "dithered": {
        "signal": CLEAR | {"modulations": ["bpsk"], "samples_per_symbol": 8},
        "output": {"corrected": True},
        "core": {"method": "autocorr", "frames": 3, "frame": 512},
    },
    "a network on packets": {
        "signal": CLEAR,
        "input": {"packets": True, "bits": 8},
        "output": {"corrected": True},
        "core": {"method": "resnet", "frame": 64, "frames": 2, "weight_bits": 6},
    },
}

SPECTRAL = {"method": "spectral"}
FIVE = {"modulations": ["bpsk", "qpsk", "4pam", "16qam", "2fsk"]}
SPECTRAL_SHAPES = {
    "every power, corrected": {
        "signal": CLEAR | {"modulations": ["bpsk", "8psk", "qpsk", "16qam", "gmsk"]},
        "input": {"packets": True, "bits": 17, "encoding": "offset", "clock_hz": 40},
        "output": {"fields": ["uncertainty_hz", "snr_db", "flags"], "corrected": True},
        "core": SPECTRAL | {"frame": 256},
    },
    "overlapped, with no DC": {
        "signal": CLEAR | {"modulations": ["bpsk", "qpsk"], "dc": 0, "samples_per_symbol": [3, 5]},
        "input": {"bits": 6, "clock_hz": 8},
        "core": SPECTRAL | {"frame": 256, "frames": 3},
    },
    "FSK alone, on two channels": {
        "signal": CLEAR | {"modulations": ["2fsk"], "samples_per_symbol": [10, 30]},
        "input": {"channels": 2},
        "core": SPECTRAL | {"frame": 512},
    },
}

READOUTS = {"fields": ["amplitude", "phase_rad", "rate_hz_per_s"]}
IQ = DEFAULTS | {"complex": True, "dc": 0}
GRID = {
    "sample_rate": 800,
    "band": [45, 55],
    "snr_db": [70, 80],
    "level_dbfs": [-9, -4],
    "dc": 0.02,
}

# Whole sets of sections, for signals that move, are complex or are many.
MOVING_SHAPES = {
    "ring-downs": {
        "signal": DEFAULTS | {"band": [5, 20], "snr_db": [20, 40], "decay_s": [0.5, 8]},
        "input": {"packets": True, "bits": 16},
        "output": {"fields": ["amplitude", "phase_rad", "uncertainty_hz"]},
        "core": {"frame": 200},
    },
    "I/Q beside DC": {
        "signal": IQ | {"band": [-20, 20], "dc": 0.02},
        "core": PHASE | {"frame": 48},
    },
    "a sweep that swells": {
        "signal": DEFAULTS | {"band": [15, 35], "snr_db": [25, 40], "drift_hz_per_s": 10},
        "output": READOUTS,
        "core": PHASE | {"frame": 36},
    },
    "an FFT of decimated I/Q": {
        "signal": IQ | {"band": [-6, -2]},
        "core": FFT | {"frames": 8, "decimation": 3},
    },
    "an MLP on I/Q": {"signal": IQ | {"band": [-22, -19], "dc": 0.02}, "core": SMALL},
    "packets on three mirrored channels": {
        "signal": DEFAULTS | {"band": [48, 49]},
        "input": {"packets": True, "channels": 3},
        "core": FFT | {"decimation": 6, "frames": 8},
    },
    "channels that share their frames": {
        "signal": IQ | {"band": [4, 8]},
        "input": {"channels": 5},
        "output": READOUTS,
        "goal": {"results_per_second": 100 / 64, "window_s": 2.7},
        "core": PHASE | {"frame": 16, "frames": 8, "decimation": 2},
    },
    "a stream in overlapping windows": {
        "signal": QUIET,
        "input": {"format": "bitstream", "oversampling": 16},
        "goal": {"results_per_second": 100 / 37, "window_s": 1.4},
        "core": FFT | {"frames": 8},
    },
    "class P": {"signal": GRID, "input": {"bits": 16}, "goal": {"standard": "pmu-p"}},
}
