{% extends "carrier.c" %}

{% block method_state %}
    /* Each sample in polar form, and then after the mixer and the filter. */
    uint8_t sizes[{{ d.centring.frame }}], angles[{{ d.centring.frame }}];
    int8_t mixed[{{ d.centring.frame }}][2];
{% endblock %}

{% block measured %}
typedef struct {
    wide {{ d.word_spans | join(", ") | wordwrap(90) | indent(9) }};
} measured;
{% endblock %}

{% block method %}
{% set tuner, baseband, search, tones = d.tuner, d.baseband, d.search, d.two_tones %}
enum { TURN = {{ polar.TURN }}, SIZE_BITS = {{ polar.SIZE_BITS }}, LARGEST = {{ 2 ** polar.SIZE_BITS - 1 }} };

{{ polar.QUADRANT_ANGLES | c_table("quadrant_angles") }}
{{ polar.LENGTHS | c_table("lengths") }}
{{ polar.LEVELS | c_table("levels") }}
{{ polar.ON_AN_AXIS | c_table("on_an_axis") }}
{{ tuner.lags.table | c_table("lag_terms") }}
{{ baseband.table | c_table("mixer") }}
{{ stages.SQUARES | c_table("squares") }}

typedef struct { int32_t word, gain, coherence, narrowness; uint8_t flags; } tuned;
typedef struct { wide {{ tuner.word_spans | join(", ") }}; } lags;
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

/* The cell of the polar tables for I and Q that lose `shift` bits and saturate. */
static int cell_of(const wide iq[2], int shift, uint8_t *angle) {
    const int cell = (int)(lesser(fold(iq[0]) >> shift, LARGEST) << SIZE_BITS | lesser(fold(iq[1]) >> shift, LARGEST));
    *angle = (uint8_t)(quadrant_angles[cell] ^ (iq[0] < 0 ? TURN / 2 - 1 : 0) ^ (iq[1] < 0 ? TURN - 1 : 0));
    return cell;
}

/* From the angle `lag` samples before. Those before the frame are 0. */
static int advance(const core *state, int n, int lag) {
    return (TURN + (n < 0 ? 0 : state->angles[n]) - (n < lag ? 0 : state->angles[n - lag])) % TURN;
}

static tuned first_pass(core *state) {
    lags sums = {0};
    tuner scratch = {0};
    tuned found;
    for (int n = 0; n < FRAME; n++) {
        const wide iq[2] = {state->frame[n][0], state->frame[n][1]};
        int octaves = 0;
        while ((fold(iq[0]) | fold(iq[1])) >> octaves > LARGEST) octaves++;
        const int cell = cell_of(iq, octaves, &state->angles[n]);
        sums.level += state->sizes[n] = (uint8_t)(levels[cell] + {{ polar.LEVELS_PER_OCTAVE }} * octaves);
        sums.on_an_axis += on_an_axis[cell];
{% for lag in tuner.lags.lags %}
        sums.re_{{ lag }} += lag_terms[advance(state, n, {{ lag }}) & ~1];
        sums.im_{{ lag }} += lag_terms[advance(state, n, {{ lag }}) | 1];
{% endfor %}
    }
{% for lag in tuner.lags.lags %}
    sums.re_{{ lag }} = DOWN(sums.re_{{ lag }}, {{ tuner.lags.shift }}), sums.im_{{ lag }} = DOWN(sums.im_{{ lag }}, {{ tuner.lags.shift }});
{% endfor %}
    sums.level /= FRAME;
    sums.on_an_axis >>= {{ tuner.count_shift }};
    sums.clipped = state->clipped >> {{ tuner.count_shift }};
    state->clipped = 0;
    add_lags(&scratch, &sums, 0, 0);
    tune(&scratch, &sums, &found);
    return found;
}

static wide mixed(const core *state, int n, int rail) { return n < 0 ? 0 : state->mixed[n][rail]; }

static void second_pass(core *state, const tuned *tuning, measured *in) {
    wide filtered[2] = {0, 0};
    for (int n = 0; n < FRAME; n++) {
        const wide row = clamp(state->sizes[n] + tuning->gain, 0, {{ baseband.lengths | length - 1 }});
        const wide angle = (state->angles[n] - DOWN((wide)tuning->word * n, {{ baseband.tuning_bits - polar.ANGLE_BITS }})) & (TURN - 1);
        for (int p = 0; p < 2; p++) {
            state->mixed[n][p] = mixer[2 * (row * TURN + angle) + p];
            filtered[p] += mixed(state, n, p) - mixed(state, n - {{ baseband.taps }}, p);
{% if d.snrs %}
            in->rough += fold(mixed(state, n, p) - 2 * mixed(state, n - 1, p) + mixed(state, n - 2, p));
            in->size += fold(mixed(state, n, p));
{% endif %}
        }
        in->length += state->sizes[n] = (uint8_t)lengths[cell_of(filtered, {{ baseband.shift }}, &state->angles[n])];
        in->squares += squares[state->sizes[n]];
{% if d.powers %}
        if (n >= {{ (d.lag + 1) // 2 }} && state->sizes[n - {{ (d.lag + 1) // 2 }}] >= {{ stages.USUAL_LENGTH }})
            in->strong += (advance(state, n, {{ d.lag }}) ^ TURN / 2) - TURN / 2;
{% endif %}
{% if tones %}
        const int middle = advance(state, n - {{ tones.gap }}, {{ d.lag }});
        const int falling = (advance(state, n, {{ d.lag }}) >= TURN / 2) + (middle >= TURN / 2) + (advance(state, n - {{ 2 * tones.gap }}, {{ d.lag }}) >= TURN / 2);
        if (falling == 3) in->lower_sum += TURN - 1 - middle, in->lower_count++;
        if (falling == 0) in->upper_sum += middle, in->upper_count++;
{% endif %}
    }
{% for word in d.frame_spans if d.shift_of(word) %}
    in->{{ word }} = DOWN(in->{{ word }}, {{ d.shift_of(word) }});
{% endfor %}
}

{% if d.powers %}
enum { BLOCK = {{ search.block }}, BLOCKS = {{ search.blocks }}, BINS = {{ search.bins }}, SKIRT = {{ stages.SKIRT }} };
{{ search.table | c_table("twiddled") }}
{% for power in d.powers %}
{{ power.table | c_table("power_%d" % loop.index0) }}
{% endfor %}

typedef struct { wide {{ d.line_spans | join(", ") }}; } line;

/* The spectrum of one power, at every half bin. */
static void scan(const core *state, const int8_t *power, int angle_bits, int32_t heights[BINS]) {
    uint8_t sizes[BLOCKS], angles[BLOCKS];
    for (int b = 0; b < BLOCKS; b++) {
        wide sum[2] = {0, 0};
        for (int n = b * BLOCK; n < (b + 1) * BLOCK; n++)
            for (int p = 0; p < 2; p++)
                sum[p] += power[2 * (state->sizes[n] << angle_bits | state->angles[n] % (1 << angle_bits)) + p];
        sizes[b] = (uint8_t)lengths[cell_of(sum, {{ search.block_shift }}, &angles[b])];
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

static line strongest(const core *state, const int8_t *power, int angle_bits) {
    int32_t heights[BINS];
    line best = {0};
    scan(state, power, angle_bits, heights);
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
    const line line_{{ n }} = strongest(state, power_{{ n }}, {{ power.angle_bits }});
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
