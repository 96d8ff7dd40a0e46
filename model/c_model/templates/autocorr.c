{% extends "base.c" %}

{% block state %}
{% set half = 2 ** (d.centring.bits - 1) %}
    {{ [-half, half - 1] | c_type }} frame[{{ d.centring.frame }}][2];
    int8_t ternary[{{ d.correlator.lags[-1] + 1 }}][2];
    int shift;
    int64_t sums[{{ d.correlator.lags | length }}][2], clipped;
{% block network_state %}{% endblock %}
{% endblock %}

{% block model %}
{% from "macros.c" import polar, share %}
{% set centring, correlator, estimator, guard = d.centring, d.correlator, d.estimator, d.guard %}
{% set least, most = correlator.shifts %}
{% set half = 2 ** (centring.bits - 1) %}
typedef {{ [-half, half - 1] | c_type }} level;

enum { FRAME = {{ centring.frame }}, BLOCK = {{ correlator.block }}, LAGS = {{ correlator.lags | length }}, LONGEST = {{ correlator.lags[-1] }}, INDEX_BITS = {{ estimator.index_bits }} };
#define HALF_TURN UP(1, {{ estimator.cordic.phase_bits - 1 }})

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

static wide wrapped(wide angle) { return ((angle + HALF_TURN) & (2 * HALF_TURN - 1)) - HALF_TURN; }

static void finish(core *state, answer *result) {
    {{ estimator.gains | c_table("gains") | indent }}
    {{ guard.margins | c_table("margins") | indent }}
    {{ guard.clamp_margins | c_table("clamp_margins") | indent }}
    wide lengths[LAGS], angles[LAGS];
    uint8_t flags = 0;
    for (int k = 0; k < LAGS; k++) {
        wide *sum = state->sums[k];
        lengths[k] = polar(DOWN(sum[0], {{ correlator.sum_shift }}), DOWN(sum[1], {{ correlator.sum_shift }}), &angles[k]);
        sum[0] = sum[1] = 0;
    }
    /* Lag 1 gives the frequency. Each longer lag corrects it, as far as it can be trusted. */
    const wide coherence = PROPER_FRACTION(lengths[1], lengths[0], INDEX_BITS);
    wide frequency = wrapped(angles[1] - angles[0]), evidence = lengths[1] >> 1;
    for (int k = 2; k < LAGS; k++) {
        const wide miss = wrapped(angles[k] - angles[0] - lags[k] * frequency);
        const wide decay = PROPER_FRACTION(lengths[k], lengths[1], INDEX_BITS);
        const wide gain = gains[UP(UP(k - 2, INDEX_BITS) + coherence, INDEX_BITS) + decay];
        const wide vote = with_sign_of(HALF_TURN / 2 - 1 - fold(miss), lengths[k]);
        frequency += TIMES_FRACTION(miss, gain, {{ estimator.gain_bits }});
        evidence += k == 2 ? vote : MAX(vote, 0);
    }
    frequency = wrapped(frequency);
    if (lengths[0] < {{ guard.min_power }} || evidence < {{ share(guard.min_evidence, "lengths[0]") }}) flags |= NO_SIGNAL;
    if (frequency < (wide){{ guard.band[0] }} - margins[coherence]) flags |= OUT_OF_BAND;
    if (frequency > (wide){{ guard.band[1] }} + margins[coherence]) flags |= OUT_OF_BAND;
    if (state->clipped >> {{ d.clipped_shift }} > {{ guard.max_clipped }}) flags |= CLIPPED;
{% block network_result %}{% endblock %}
    frequency = clamp(frequency, (wide){{ guard.band[0] }} - clamp_margins[coherence], (wide){{ guard.band[1] }} + clamp_margins[coherence]);
    result->word = (int32_t)UP(clamp(frequency, -HALF_TURN, HALF_TURN - 1), {{ WORD_BITS - estimator.cordic.phase_bits }});
    result->flags = flags;
    for (int age = 0; age <= LONGEST; age++) state->ternary[age][0] = state->ternary[age][1] = 0;
    state->clipped = state->taken = 0;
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
    finish(state, result);
    return true;
}
{% endblock %}
