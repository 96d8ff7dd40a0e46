{% extends "carrier.c" %}

{% block method_state %}
    /* Each sample in polar form, and each power's sums. */
    uint8_t sizes[{{ d.centring.frame }}], angles[{{ d.centring.frame }}];
    int32_t blocks[{{ d.powers | length or 1 }}][{{ d.search.blocks }}][2];
{% endblock %}

{% block measured %}
typedef struct {
    wide {{ d.word_spans | join(", ") | wordwrap(90) | indent(9) }};
} measured;
{% endblock %}

{% block method %}
{% set tuner, search = d.tuner, d.search %}
{% for name in ["lags", "baseband"] + ["blocks"] * (d.powers | length > 0) %}
{{ stream(name) | join }}
{% endfor %}
typedef struct { int32_t word, gain, coherence, narrowness; uint8_t flags; } tuned;
typedef struct {
{{ tuning.state }}} tuner;

#define core tuner
#define measured lags
#define answer tuned
#define add_frame add_lags
#define finish tune
{{ tuning.functions }}
#undef core
#undef measured
#undef answer
#undef add_frame
#undef finish

static tuned first_pass(core *state) {
    lags s = {0};
    tuner scratch = {0};
    tuned found;
    for (int n = 0; n < FRAME; n++) {
        s.samples = state->frame[n][0], s.quadrature = state->frame[n][1];
        s.at_a_rail = n < state->clipped;
        lags_step(&s);
        state->sizes[n] = (uint8_t)s.log_length, state->angles[n] = (uint8_t)s.angle;
    }
    state->clipped = 0;
    add_lags(&scratch, &s, 0, 0);
    tune(&scratch, &s, &found);
    return found;
}

static void second_pass(core *state, const tuned *tuning, measured *in) {
    baseband s = {0};
    s.tuning = tuning->word, s.gain = tuning->gain;
    for (int n = 0; n < FRAME; n++) {
        s.log_length = state->sizes[n], s.angle = state->angles[n];
        if (!baseband_step(&s)) continue;
{% for n in range(d.powers | length) %}
        state->blocks[{{ n }}][n / {{ search.block }}][0] = (int32_t)s.samples_{{ n }};
        state->blocks[{{ n }}][n / {{ search.block }}][1] = (int32_t)s.quadrature_{{ n }};
{% endfor %}
    }
{% for word in d.sum_spans %}
    in->{{ word }} = s.{{ word }};
{% endfor %}
}

{% if d.powers %}
enum { BLOCKS = {{ search.blocks }}, BINS = {{ search.bins }}, SKIRT = {{ stages.SKIRT }} };
{{ search.table | c_table("twiddled") }}

typedef struct { wide {{ d.line_spans | join(", ") }}; } line;

/* The spectrum of one power, at every half bin. */
static void scan(const core *state, int power, int32_t heights[BINS]) {
    uint8_t sizes[BLOCKS], angles[BLOCKS];
    blocks s = {0};
    for (int b = 0; b < BLOCKS; b++) {
        s.samples = state->blocks[power][b][0], s.quadrature = state->blocks[power][b][1];
        blocks_step(&s);
        sizes[b] = (uint8_t)s.length, angles[b] = (uint8_t)s.angle;
    }
    for (int k = 0; k < BINS; k++) {
        wide real = 0, imaginary = 0;
        for (int b = 0; b < BLOCKS; b++) {
            const int phase = angles[b] * {{ 2 ** (search.phase_bits - polar.ANGLE_BITS) }} - {{ search.phase_step }} * b * (k - {{ search.reach }} - SKIRT);
            const int cell = sizes[b] << {{ stages.TWIDDLE_BITS }} | (phase & {{ 2 ** search.phase_bits - 1 }}) >> {{ search.phase_bits - stages.TWIDDLE_BITS }};
            real += twiddled[2 * cell], imaginary += twiddled[2 * cell + 1];
        }
        const wide larger = greater(fold(real), fold(imaginary)) >> {{ search.shift }};
        const wide smaller = lesser(fold(real), fold(imaginary)) >> {{ search.shift }};
        heights[k] = (int32_t)greater(larger, larger - (larger >> 3) + (smaller >> 1));
    }
}

static line strongest(const core *state, int power) {
    int32_t heights[BINS];
    line best = {0};
    scan(state, power, heights);
    best.position = SKIRT;
    for (int k = SKIRT; k < BINS - SKIRT; k++) {
        const wide top = heights[k] > heights[k - 1] && heights[k] >= heights[k + 1] ? heights[k] : 0;
        best.rival = greater(best.rival, lesser(top, best.peak));
        if (top > best.peak) best.peak = top, best.position = k;
    }
    for (int k = 0; k < BINS; k++) best.total += heights[k];
    for (int k = -SKIRT; k <= SKIRT; k++) best.near += heights[best.position + k];
    best.below = heights[best.position - 1], best.above = heights[best.position + 1];
    return best;
}

{% endif %}
static bool take(core *state, wide i, wide q, answer *result) {
    if (!stored(state, i, q)) return false;
    const tuned tuning = first_pass(state);
    measured in = {0};
    in.tuning = tuning.word, in.coherence = tuning.coherence, in.narrowness = tuning.narrowness;
{% for word, flag in tuners_flags.items() %}
    in.{{ word }} = !!(tuning.flags & {{ flag.name }});
{% endfor %}
    second_pass(state, &tuning, &in);
{% for power in d.powers %}
{% set n = loop.index0 %}
    const line line_{{ n }} = strongest(state, {{ n }});
{% for word in d.line_spans %}
    in.{{ word }}_{{ n }} = line_{{ n }}.{{ word }};
{% endfor %}
{% endfor %}
    add_frame(state, &in, 0, state->taken / FRAME - 1);
    if (state->taken < {{ d.samples_per_result }}) return false;
    state->taken = 0;
    finish(state, &in, result);
    return true;
}
{% endblock %}
