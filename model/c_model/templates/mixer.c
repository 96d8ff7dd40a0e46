{% extends "base.c" %}

{% block declarations %}
{{ search.header }}
{% endblock %}

{% block state %}
    {{ name }}_search_state search;
    {{ name }}_search_result found;
    bool is_settled;
    uint32_t tuning, phase;
    int64_t rising[2], falling[2], earlier[2];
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
    wide {{ d.word_spans | join(", ") }};
} measured;
{% endblock %}

{% block model %}
{% set oscillator, steps = d.oscillator, d.oscillator.cosines | length %}
enum { BLOCK = {{ d.decimator.ratio }}, FRAMES = {{ d.combiner.frames }} };

{{ oscillator.cosines | c_table("oscillator") }}

static bool take(core *state, wide input, answer *result) {
    const wide position = state->taken++, place = position % BLOCK;
    const uint32_t index = state->phase >> {{ oscillator.index_shift }};
    wide sums[2];
    if (position < {{ d.search.samples_per_result }}) search_take(&state->search, input, &state->found);
    state->phase += state->tuning;
    for (uint32_t rail = 0; rail < 2; rail++) {
        const wide product = input * oscillator[(index + rail * {{ steps // 4 }}) % {{ steps }}];
        state->rising[rail] += place * product;
        state->falling[rail] += (BLOCK - place) * product;
    }
    if (place < BLOCK - 1) return false;
    for (int rail = 0; rail < 2; rail++) {
        sums[rail] = SCALED(state->earlier[rail] + state->falling[rail], {{ d.decimator.shift }});
        state->earlier[rail] = state->rising[rail];
        state->rising[rail] = state->falling[rail] = 0;
    }
    if (position < BLOCK) return false;
    const wide coarse = state->found.word >> {{ 32 - oscillator.turn_bits }};
    const measured in = {sums[0], sums[1], coarse, state->found.flags};
    add_frame(state, &in, 0, position / BLOCK - 1);
    if (position / BLOCK < FRAMES) return false;
    finish(state, &in, result);
    if (!state->is_settled) result->flags |= SETTLING;
    state->is_settled = true;
    state->tuning = (uint32_t)coarse;
    state->taken = state->phase = 0;
    return true;
}
{% endblock %}
