{% extends "base.c" %}

{% block declarations %}
{% if d.corrector %}
/* Turns back sample number `n` of a result's own, from 0, by that result, as m_iq_axis does.
 * `iq` is in two's complement, and must fit {{ d.corrector.bits }} bits. */
void {{ name }}_correct(const {{ name }}_result *result, uint32_t n, int32_t iq[2]);

{% endif %}
{% endblock %}

{% block state %}
{% set half = 2 ** (d.centring.bits - 1) %}
    {{ [-half, half - 1] | c_type }} frame[{{ d.centring.frame }}][2];
    int64_t clipped;
{% block method_state %}{% endblock %}
{% endblock %}

{% block types %}
{% set half = 2 ** (d.centring.bits - 1) %}
typedef {{ [-half, half - 1] | c_type }} level;
{% block measured %}{% endblock %}
{% endblock %}

{% block model %}
{% set centring, corrector = d.centring, d.corrector %}
enum { FRAME = {{ centring.frame }} };

/* Keeps a sample. Returns true when it ends a frame, which has then lost its mean. */
static bool stored(core *state, wide i, wide q) {
    level *sample = state->frame[state->taken++ % FRAME];
    sample[0] = (level)DOWN(i, {{ centring.dropped_bits }});
    sample[1] = (level)DOWN(q, {{ centring.dropped_bits }});
    const wide top = MAX(fold(sample[0]), fold(sample[1])) >> {{ centring.kept_bits - 1 - centring.rail_bits }};
    state->clipped += (top + 1) >> {{ centring.rail_bits }};
    if (state->taken % FRAME) return false;
{% if centring.removes_dc %}
    for (int p = 0; p < 2; p++) {
        wide mean = 0;
        for (int n = 0; n < FRAME; n++) mean += state->frame[n][p];
        mean = DOWN(mean, {{ centring.mean_shift }});
        for (int n = 0; n < FRAME; n++)
            state->frame[n][p] = (level)(UP(state->frame[n][p], {{ centring.fraction_bits }}) - mean);
    }
{% endif %}
    return true;
}

{% if corrector %}
{% set quarter, half = 2 ** (corrector.phase_bits - 2), 2 ** (corrector.bits - 1) %}
void {{ name }}_correct(const answer *result, uint32_t n, int32_t iq[2]) {
    {{ corrector.angles | c_table("angles") | indent }}
    const wide phase = (wide)((uint32_t)result->word * n >> {{ 32 - corrector.phase_bits }}) + {{ quarter }};
    const wide flips = -(phase / {{ 2 * quarter }} % 2);
    wide left = phase % {{ 2 * quarter }} - {{ quarter }}, rails[2];
    for (int p = 0; p < 2; p++) rails[p] = with_sign_of(flips, UP(iq[p], {{ corrector.guard_bits }}));
    for (int step = 0; step < {{ corrector.angles | length }}; step++) {
        const wide sign = left < 0 ? -1 : 1, real = rails[0];
        rails[0] += sign * DOWN(rails[1], step);
        rails[1] -= sign * DOWN(real, step);
        left -= sign * angles[step];
    }
    for (int p = 0; p < 2; p++)
        iq[p] = (int32_t)clamp(TIMES_FRACTION(rails[p], {{ corrector.gain.factor }}, {{ corrector.gain.shift }}), {{ -half }}, {{ half - 1 }});
}

{% endif %}
{% block method %}{% endblock %}
{% endblock %}
