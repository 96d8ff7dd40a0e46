{% extends "tone.c" %}

{% block measured %}output, amplitude, phase, detuning{% endblock %}

{% block estimator %}
{% from "cordic.c" import polar %}
{% from "linear.c" import linear %}
{% set mlp, probes = d.estimator, d.estimator.probes %}
{% set first, second, output = mlp.layers %}
{{ polar("polar", probes.cordic) }}
{{ linear("probes", probes.filters, "level") }}
{% if probes.notch %}
{{ linear("notch", probes.notch, "level") }}
{% endif %}
{% if mlp.counters %}
{{ linear("counters", mlp.counters, "level") }}
{% endif %}
{{ linear("first_layer", first, "wide" if mlp.counters else "level") }}
{{ linear("second_layer", second, "wide") }}
{{ linear("output_layer", output, "wide") }}
static wide activated(wide sum) {
    {{ mlp.tanh | c_table("half_tanh") | indent }}
    return with_sign_of(sum, half_tanh[MIN(fold(sum), {{ mlp.tanh | length - 1 }})]);
}

static void probe(const level *frame, measured *found) {
    wide pairs[{{ probes.filters.weights | length }}];
    const wide *best = pairs;
    probes(frame, pairs);
    for (const wide *pair = pairs; pair < pairs + {{ probes.filters.weights | length }}; pair += 2)
        if (fold(pair[0]) + fold(pair[1]) > fold(best[0]) + fold(best[1])) best = pair;
    found->amplitude = polar(best[0], best[1], &found->phase);
{% if probes.notch %}
    wide angle;
    notch(frame, pairs);
    found->detuning = polar(pairs[0], pairs[1], &angle);
{% endif %}
}

static measured measure(const core *state) {
    {{ first.bias | c_table("first_biases") | indent }}
    {{ second.bias | c_table("second_biases") | indent }}
    wide first[{{ first.bias | length }}], second[{{ second.bias | length }}];
    measured found = {0, 0, 0, 0};
    level frame[RAILS * FRAME];
    for (int n = 0; n < RAILS * FRAME; n++) frame[n] = state->frame[n % RAILS * FRAME + n / RAILS];
    probe(frame, &found);
{% if mlp.counters %}
    wide counts[{{ mlp.counters.weights | length }}];
    counters(frame, counts);
{% endif %}
    first_layer({{ "counts" if mlp.counters else "frame" }}, first);
{% if mlp.gain %}
    const wide gain = PROPER_FRACTION({{ mlp.gain.reference }}, found.amplitude, {{ mlp.gain.bits }});
    for (int n = 0; n < {{ first.bias | length }}; n++) first[n] = TIMES_FRACTION(first[n], gain, {{ mlp.gain.bits }});
{% endif %}
    for (int n = 0; n < {{ first.bias | length }}; n++) first[n] = activated(first[n] + first_biases[n]);
    second_layer(first, second);
    for (int n = 0; n < {{ second.bias | length }}; n++) second[n] = activated(second[n] + second_biases[n]);
    output_layer(second, &found.output);
    found.output += {{ output.bias[0] }};
    return found;
}
{% endblock %}
