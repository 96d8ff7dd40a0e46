{% extends "base.c" %}
{% set rails = 1 + d.decimator.is_complex %}

{% block state %}
{% if d.settling_results %}
    uint32_t results;
{% endif %}
{% if d.decimator.ratio > 1 %}
    uint64_t integrators[{{ rails }}][{{ d.decimator.order }}], combs[{{ rails }}][{{ d.decimator.order }}];
{% endif %}
{% if d.decimator.tapered %}
    int32_t input_before;
{% endif %}
{% if d.hop %}
    uint32_t oldest;
    {{ d.decimator.span | c_type }} window[{{ d.window_length }}][{{ rails }}];
{% endif %}
    {{ d.decimator.span | c_type }} frame[{{ d.frame * rails }}];
{% block estimator_state %}{% endblock %}
{% endblock %}

{% block types %}
typedef {{ d.decimator.span | c_type }} level;
typedef struct {
    wide {% block measured %}{% endblock %};
} measured;
{% endblock %}

{% block model %}
{% set decimator = d.decimator %}
enum { FRAME = {{ d.frame }}, FRAMES = {{ d.frames }}, RAILS = {{ rails }} };

{% block estimator %}{% endblock %}

/* A window's sample, at this position from its first. True when that makes a result. */
static bool add_sample(core *state, const level *sample, wide position, answer *result) {
    for (int rail = 0; rail < RAILS; rail++) state->frame[rail * FRAME + position % FRAME] = sample[rail];
    if (position % FRAME < FRAME - 1) return false;
    const measured in = measure(state);
    add_frame(state, &in, state->frame, position / FRAME);
    if (position / FRAME < FRAMES - 1) return false;
    finish(state, &in, result);
    return true;
}

static bool take(core *state, {{ "wide i, wide q" if decimator.is_complex else "wide input" }}, answer *result) {
    wide position = state->taken++, inputs[RAILS] = {{ "{i, q}" if decimator.is_complex else "{input}" }};
    level sample[RAILS];
{% if decimator.tapered %}
    /* The mean of two bits, so that each block's first and last count half. */
    inputs[0] = position % {{ decimator.ratio }} ? (input + state->input_before) / 2 : 0;
    state->input_before = (int32_t)input;
{% endif %}
{% if decimator.ratio > 1 %}
    /* A CIC decimator. Its sums wrap, and the differences undo that exactly. */
    for (int rail = 0; rail < RAILS; rail++) {
        uint64_t sum = (uint64_t){{ "(position & 1 ? ~inputs[rail] : inputs[rail])" if decimator.mirrored else "inputs[rail]" }};
        for (int n = 0; n < {{ decimator.order }}; n++) sum = state->integrators[rail][n] += sum;
        if (state->taken % {{ decimator.ratio }}) continue;
        for (int n = 0; n < {{ decimator.order }}; n++) {
            const uint64_t earlier = state->combs[rail][n];
            state->combs[rail][n] = sum;
            sum -= earlier;
        }
        inputs[rail] = sum >> 63 ? ~(wide)~sum : (wide)sum;
    }
    if (state->taken % {{ decimator.ratio }}) return false;
    position /= {{ decimator.ratio }};
{% endif %}
    for (int rail = 0; rail < RAILS; rail++) sample[rail] = (level)SCALED(inputs[rail], {{ decimator.shift }});
{% if d.hop %}
    /* Windows overlap, so each is gone over afresh. */
    for (int rail = 0; rail < RAILS; rail++) state->window[state->oldest][rail] = sample[rail];
    state->oldest = (state->oldest + 1) % (FRAME * FRAMES);
    if (position < {{ d.hop - 1 }}) return false;
    for (wide n = 0; n < FRAME * FRAMES; n++)
        add_sample(state, state->window[(state->oldest + n) % (FRAME * FRAMES)], n, result);
{% else %}
    if (position < {{ d.lead_in }} || !add_sample(state, sample, position - {{ d.lead_in }}, result)) return false;
{% endif %}
{% if d.settling_results %}
    if (state->results < {{ d.settling_results }}) {
        result->flags |= SETTLING;
        state->results++;
    }
{% endif %}
    state->taken = 0;
    return true;
}
{% endblock %}
