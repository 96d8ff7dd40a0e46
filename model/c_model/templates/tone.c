{% extends "base.c" %}

{% block state %}
    uint32_t results;
{% if d.decimator.ratio > 1 %}
    uint64_t integrators[{{ d.decimator.order }}], combs[{{ d.decimator.order }}];
{% endif %}
    {{ d.decimator.span | c_type }} frame[{{ d.estimator.frame }}];
    int64_t phase;
    struct {
        int64_t amplitude, detuning, deviation, excess, terms, curvature, lowest, highest;
    } totals;
{% block estimator_state %}{% endblock %}
{% endblock %}

{% block model %}
{% from "macros.c" import share %}
{% set decimator, combiner, guard, meter = d.decimator, d.combiner, d.guard, d.guard.meter %}
typedef {{ decimator.span | c_type }} level;
typedef struct {
    wide frequency, amplitude, phase, detuning;
} view;

enum { FRAME = {{ d.estimator.frame }}, FRAMES = {{ combiner.frames }} };

{% block estimator %}{% endblock %}

static void meter(core *state) {
    wide mean = 0;
    for (int n = {{ meter.first_sample }}; n < FRAME; n++) mean += state->frame[n];
    mean = DOWN(mean * {{ meter.mean_factor }}, {{ meter.mean_shift }});
    for (int n = {{ meter.first_sample }}; n < FRAME; n++) {
        state->totals.excess += MAX(fold(state->frame[n]) - {{ meter.clip_level }}, 0);
        state->totals.deviation += fold(state->frame[n] - mean) >> {{ meter.size_shift }};
    }
}

static void add_frame(core *state, wide number) {
    const view seen = estimate(state);
{% if combiner.unwrapping %}
{% set bits = combiner.unwrapping.phase_bits %}
    /* The advance of phase since the frame before. This frame's frequency gives its whole turns. */
    const wide expected = SCALED(seen.frequency * FRAME, {{ bits - combiner.unwrapping.frequency_bits }});
    const wide measured = seen.phase - state->phase;
    const wide turns = DOWN(expected - measured + UP(1, {{ bits - 1 }}), {{ bits }});
    const wide term = measured + UP(turns, {{ bits }}) - {{ combiner.unwrapping.origin }};
    const wide first = 1, weight = number * (FRAMES - number);
    state->phase = seen.phase;
{% else %}
    const wide term = seen.frequency, first = 0, weight = 1;
{% endif %}
    meter(state);
    state->totals.amplitude += seen.amplitude;
    state->totals.detuning += seen.detuning;
    if (number < first) return;
    state->totals.terms += term * weight;
    state->totals.curvature += term * (FRAMES - 2 * number);
    if (number == first || term < state->totals.lowest) state->totals.lowest = term;
    if (number == first || term > state->totals.highest) state->totals.highest = term;
}

static wide combined(wide total) {
    wide result = 0;
{% if combiner.shift %}
    /* A bit of the scale at a time, since the whole product may pass 64 bits. */
    for (int place = 0; place < {{ combiner.shift }}; place++) {
        result += total * (DOWN((wide){{ combiner.scale }}, MIN(place, 63)) & 1);
        result = DOWN(result, 1);
    }
{% endif %}
    result += total * {{ combiner.scale // 2 ** combiner.shift }} + {{ combiner.base }};
    return clamp(result, 0, UP(1, {{ combiner.result_bits - 1 }}) - 1);
}

static void finish(core *state, answer *result) {
    const wide frequency = combined(state->totals.terms), amplitude = state->totals.amplitude;
    uint8_t flags = 0;
    if (amplitude < {{ guard.min_amplitude }}) flags |= NO_SIGNAL;
{% if guard.max_amplitude is not none %}
    if (amplitude > {{ guard.max_amplitude }}) flags |= NO_SIGNAL;
{% endif %}
    if (state->totals.deviation > {{ share(guard.max_deviation, "amplitude") }}) flags |= NO_SIGNAL;
{% if guard.max_spread is not none %}
    if (state->totals.highest - state->totals.lowest > {{ guard.max_spread }}) flags |= NO_SIGNAL;
{% endif %}
{% if guard.max_curvature is not none %}
    if (fold(state->totals.curvature) > {{ guard.max_curvature }}) flags |= NO_SIGNAL;
{% endif %}
    if (frequency < {{ guard.band[0] }} || frequency > {{ guard.band[1] }}) flags |= OUT_OF_BAND;
{% if guard.max_detuning is not none %}
    if (state->totals.detuning > {{ share(guard.max_detuning, "amplitude") }}) flags |= OUT_OF_BAND;
{% endif %}
    if (state->totals.excess > {{ guard.max_excess }}) flags |= CLIPPED;
{% if d.settling_results %}
    if (state->results < {{ d.settling_results }}) {
        flags |= SETTLING;
        state->results++;
    }
{% endif %}
    result->word = (int32_t)UP(frequency, {{ WORD_BITS - combiner.result_bits }});
    result->flags = flags;
    state->totals.amplitude = state->totals.detuning = state->totals.deviation = 0;
    state->totals.excess = state->totals.terms = state->totals.curvature = 0;
    state->taken = 0;
}

static bool take(core *state, wide input, answer *result) {
    wide position = state->taken++;
{% if decimator.ratio > 1 %}
    /* A CIC decimator. Its sums wrap, and the differences undo that exactly. */
    uint64_t sum = (uint64_t){{ "(position & 1 ? ~input : input)" if decimator.mirrored else "input" }};
    for (int n = 0; n < {{ decimator.order }}; n++) sum = state->integrators[n] += sum;
    if (state->taken % {{ decimator.ratio }}) return false;
    for (int n = 0; n < {{ decimator.order }}; n++) {
        const uint64_t earlier = state->combs[n];
        state->combs[n] = sum;
        sum -= earlier;
    }
    input = sum >> 63 ? ~(wide)~sum : (wide)sum;
    position /= {{ decimator.ratio }};
{% endif %}
{% if d.lead_in %}
    if ((position -= {{ d.lead_in }}) < 0) return false;
{% endif %}
    state->frame[position % FRAME] = (level)SCALED(input, {{ decimator.shift }});
    if (position % FRAME < FRAME - 1) return false;
    add_frame(state, position / FRAME);
    if (position / FRAME < FRAMES - 1) return false;
    finish(state, result);
    return true;
}
{% endblock %}
