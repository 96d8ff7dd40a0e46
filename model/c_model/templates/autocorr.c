{% extends "base.c" %}

{% block state %}
{% set half = 2 ** (d.centring.bits - 1) %}
    {{ [-half, half - 1] | c_type }} frame[{{ d.centring.frame }}][2];
    int8_t ternary[{{ d.correlator.lags[-1] + 1 }}][2];
    int shift;
    int64_t sums[{{ d.correlator.lags | length }}][2], clipped;
{% block network_state %}{% endblock %}
{% endblock %}

{% block types %}
{% set half = 2 ** (d.centring.bits - 1) %}
typedef {{ [-half, half - 1] | c_type }} level;
typedef struct {
{% for n in range(d.correlator.lags | length) %}
    wide {{ d.estimator.names(n) | join(", ") }};
{% endfor %}
    wide clipped{{ ", total" if d.network }};
} measured;
{% endblock %}

{% block model %}
{% from "cordic.c" import polar %}
{% set centring, correlator, estimator = d.centring, d.correlator, d.estimator %}
{% set least, most = correlator.shifts %}
enum { FRAME = {{ centring.frame }}, BLOCK = {{ correlator.block }}, LAGS = {{ correlator.lags | length }}, LONGEST = {{ correlator.lags[-1] }} };

{{ correlator.lags | c_table("lags") }}

{{ polar("polar", estimator.cordic) }}
{% block network %}{% endblock %}
{% if centring.removes_dc %}
static void centre(core *state) {
    for (int p = 0; p < 2; p++) {
        wide mean = 0;
        for (int n = 0; n < FRAME; n++) mean += state->frame[n][p];
        mean = DOWN(mean, {{ centring.mean_shift }});
        for (int n = 0; n < FRAME; n++)
            state->frame[n][p] = (level)(UP(state->frame[n][p], {{ centring.fraction_bits }}) - mean);
    }
}

{% endif %}
/* A short sample, times the conjugates of earlier ones cut down to -1, 0 or 1. */
static void add_products(core *state, const level *sample) {
    int parts[2];
    for (int p = 0; p < 2; p++) {
        const int size = (int)MIN(fold(sample[p]) >> ({{ least }} + state->shift), {{ correlator.largest }});
        const int sign = sample[p] < 0 ? -1 : 1;
        for (int age = LONGEST; age > 0; age--) state->ternary[age][p] = state->ternary[age - 1][p];
        state->ternary[0][p] = (int8_t)(sign * (size >= {{ 2 ** (correlator.size_bits - 2) }}));
        parts[p] = sign * size;
    }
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
            sum += (fold(state->frame[n][0]) | fold(state->frame[n][1])) >> {{ least }};
            add_products(state, state->frame[n]);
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
{% block network_result %}{% endblock %}
    for (int k = 0; k < LAGS; k++) state->sums[k][0] = state->sums[k][1] = 0;
    for (int age = 0; age <= LONGEST; age++) state->ternary[age][0] = state->ternary[age][1] = 0;
    state->clipped = state->taken = 0;
    return found;
}

static bool take(core *state, wide i, wide q, answer *result) {
    level *sample = state->frame[state->taken++ % FRAME];
    sample[0] = (level)DOWN(i, {{ centring.dropped_bits }});
    sample[1] = (level)DOWN(q, {{ centring.dropped_bits }});
    const wide top = MAX(fold(sample[0]), fold(sample[1])) >> {{ centring.kept_bits - 1 - centring.rail_bits }};
    state->clipped += (top + 1) >> {{ centring.rail_bits }};
    if (state->taken % FRAME) return false;
{% if centring.removes_dc %}
    centre(state);
{% endif %}
    correlate(state);
{% block network_frame %}{% endblock %}
    if (state->taken < {{ d.samples_per_result }}) return false;
    const measured in = measure(state);
    finish(state, &in, result);
    return true;
}
{% endblock %}
