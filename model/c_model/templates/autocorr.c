{% extends "carrier.c" %}

{% block method_state %}
    int8_t ternary[{{ d.correlator.lags[-1] + 1 }}][2];
    int shift, seen;
    int64_t sums[{{ d.correlator.lags | length }}][2];
{% block network_state %}{% endblock %}
{% endblock %}

{% block measured %}
typedef struct {
{% for n in range(d.correlator.lags | length) %}
    wide {{ d.estimator.names(n) | join(", ") }};
{% endfor %}
    wide clipped, rails{{ ", total" if d.network }};
} measured;
{% endblock %}

{% block method %}
{% from "cordic.c" import polar %}
{% set correlator, estimator = d.correlator, d.estimator %}
{% set least, most = correlator.shifts %}
enum { BLOCK = {{ correlator.block }}, LAGS = {{ correlator.lags | length }}, LONGEST = {{ correlator.lags[-1] }} };

{{ correlator.lags | c_table("lags") }}

{{ polar("polar", estimator.cordic) }}
{% block network %}{% endblock %}
/* A short sample, times the conjugates of earlier ones cut down to -1, 0 or 1. */
static void add_products(core *state, const wide sample[2], int threshold, bool shows_rails) {
    int parts[2], sizes[2];
    for (int p = 0; p < 2; p++) {
        const int size = sizes[p] = (int)MIN(fold(sample[p]) >> ({{ least }} + state->shift), {{ correlator.largest }});
        const int sign = sample[p] < 0 ? -1 : 1;
        for (int age = LONGEST; age > 0; age--) state->ternary[age][p] = state->ternary[age - 1][p];
        state->ternary[0][p] = (int8_t)(sign * (size >= threshold));
        parts[p] = sign * size;
        if (shows_rails && size >= {{ 2 ** (correlator.size_bits - 2) }}) state->seen |= 1 << p;
    }
    if (shows_rails && (sizes[0] - sizes[1]) / 2) state->seen |= 4;
    for (int k = 0; k < LAGS; k++) {
        const int8_t *earlier = state->ternary[lags[k]];
        state->sums[k][0] += parts[0] * earlier[0] + parts[1] * earlier[1];
        state->sums[k][1] += parts[1] * earlier[0] - parts[0] * earlier[1];
    }
}

/* Each block is shifted by as much as the blocks before it need. */
static void correlate(core *state) {
    wide peak = 0;
    if (state->taken == FRAME) state->shift = {{ correlator.first_shift - least }};
    for (int start = 0; start < FRAME; start += BLOCK) {
        wide sum = 0;
        for (int n = start; n < start + BLOCK; n++) {
            wide iq[2] = {state->frame[n][0], state->frame[n][1]};
{% if correlator.dithers %}
            const bool is_turned = 4 * n / FRAME % 3;
            const wide turned[2] = {iq[0] - iq[1], iq[0] + iq[1]};
            for (int p = 0; p < 2 && is_turned; p++) iq[p] = turned[p] - DOWN(turned[p], 2);
            const int step = (int)((state->taken - FRAME + (uint32_t)n) / BLOCK % {{ 2 ** correlator.dither_bits }});
            add_products(state, iq, (step + 1) << {{ correlator.size_bits - correlator.dither_bits }}, start && !is_turned);
{% else %}
            add_products(state, iq, {{ 2 ** (correlator.size_bits - 2) }}, start);
{% endif %}
            sum += (fold(iq[0]) | fold(iq[1])) >> {{ least }};
        }
        peak = MAX(peak, sum >> ({{ correlator.level_shift }} + (start > 0)));
        state->shift = 0;
        while (state->shift < {{ most - least }} && peak >> state->shift) state->shift++;
    }
}

/* The sums in polar form. They then start again. */
static measured measure(core *state) {
    measured found;
{% for n in range(correlator.lags | length) %}
{% set length, angle = estimator.names(n) %}
    found.{{ length }} = polar(DOWN(state->sums[{{ n }}][0], {{ correlator.sum_shift }}), DOWN(state->sums[{{ n }}][1], {{ correlator.sum_shift }}), &found.{{ angle }});
{% endfor %}
    found.clipped = state->clipped >> {{ d.clipped_shift }};
    found.rails = state->seen == 7;
    state->seen = 0;
{% block network_result %}{% endblock %}
    for (int k = 0; k < LAGS; k++) state->sums[k][0] = state->sums[k][1] = 0;
    for (int age = 0; age <= LONGEST; age++) state->ternary[age][0] = state->ternary[age][1] = 0;
    state->clipped = state->taken = 0;
    return found;
}

static bool take(core *state, wide i, wide q, answer *result) {
    if (!stored(state, i, q)) return false;
    correlate(state);
{% block network_frame %}{% endblock %}
    if (state->taken < {{ d.samples_per_result }}) return false;
    const measured in = measure(state);
    finish(state, &in, result);
    return true;
}
{% endblock %}
