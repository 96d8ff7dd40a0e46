{% extends "base.c" %}

{% block declarations %}
{{ search.header }}
{{ stream("mixer", name ~ "_").state }}
{% endblock %}

{% block state %}
    {{ name }}_search_state search;
    {{ name }}_search_result found;
    bool is_settled;
    {{ name }}_mixer mixer;
{% endblock %}

{% block types %}
/* The search is a core of its own, whose inner names are set apart. */
{% set inner = "core answer level measured add_frame add_sample finish measure take decoded FRAME FRAMES RAILS".split() %}
{% for each in inner %}
#define {{ each }} search_{{ each }}
{% endfor %}
{{ search.source }}
{% for each in inner %}
#undef {{ each }}
{% endfor %}

typedef int level;
typedef struct {
    wide {{ d.estimator.word_spans | join(", ") }};
} measured;
{% endblock %}

{% block model %}
{{ stream("mixer", name ~ "_").functions }}
static bool take(core *state, wide input, answer *result) {
    const wide number = state->taken / {{ d.frame }} - 1;
    if (state->taken++ < {{ d.search.frame }}) search_take(&state->search, input, &state->found);
    state->mixer.samples = input;
    if (!{{ name }}_mixer_step(&state->mixer)) return false;
    const bool is_last = number == {{ d.frames - 1 }};
    const wide found = is_last ? state->found.word >> {{ 32 - d.estimator.result_bits }} : state->mixer.tuning;
    const measured in = {state->mixer.real, state->mixer.imaginary, state->mixer.clipped, found, state->found.flags};
    add_frame(state, &in, 0, number);
    if (!is_last) return false;
    finish(state, &in, result);
    if (!state->is_settled) result->flags |= SETTLING;
    state->is_settled = true;
    state->mixer = ({{ name }}_mixer){.tuning = found};
    state->taken = 0;
    return true;
}
{% endblock %}
