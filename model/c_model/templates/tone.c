{% extends "base.c" %}

{% block state %}
{% if d.settling_results %}
    uint32_t results;
{% endif %}
{% if d.decimator.ratio > 1 %}
    uint64_t integrators[{{ d.decimator.order }}], combs[{{ d.decimator.order }}];
{% endif %}
    {{ d.decimator.span | c_type }} frame[{{ d.estimator.frame }}];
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
enum { FRAME = {{ d.estimator.frame }}, FRAMES = {{ d.combiner.frames }} };

{% block estimator %}{% endblock %}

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
    const measured in = measure(state);
    add_frame(state, &in, state->frame, position / FRAME);
    if (position / FRAME < FRAMES - 1) return false;
    finish(state, &in, result);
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
