{% extends "autocorr.c" %}

{% block network_state %}
    int16_t tensors[{{ d.network.layers | length + 1 }}][8][{{ d.network.head | length }}];
    int columns[{{ d.network.layers | length + 1 }}];
    int64_t gain, total;
{% endblock %}

{% block network %}
{% set network, leveller = d.network, d.network.leveller %}
/* Layer n reads three columns of tensor n - 1, and perhaps one of tensor n - 2. Only the last
 * RING columns of each tensor are kept. */
enum { LAYERS = {{ network.layers | length }}, RING = 8 };

{% for layer in network.layers %}
{{ layer.weights | c_table("weights%d" % loop.index) }}
{% endfor %}
{{ network.layers | map(attribute="biases") | sum(start=()) | c_table("biases") }}
{{ network.layers | map(attribute="shifts") | sum(start=()) | c_table("shifts") }}
{{ network.head | c_table("head") }}

static const struct layer {
    const int8_t *weights;
    int first_channel, channels, stride, shortcut_stride, length;
} layers[LAYERS + 1] = {
    {0, 0, 2, 1, 0, FRAME},
{% set so_far = namespace(channels=0, stride=1) %}
{% for wiring in network.wiring %}
{% set so_far.stride = so_far.stride * wiring.stride %}
    {weights{{ loop.index }}, {{ so_far.channels }}, {{ wiring.channels }}, {{ wiring.stride }}, {{ wiring.shortcut_stride }}, FRAME / {{ so_far.stride }}},
{% set so_far.channels = so_far.channels + wiring.channels %}
{% endfor %}
};

static wide levelled(wide part, wide gain) {
    return clamp(TIMES_FRACTION(part, gain, {{ leveller.shift }}), -{{ leveller.largest + 1 }}, {{ leveller.largest }});
}

/* The greatest gain that leaves the frame under unit power, a bit at a time. */
static void find_gain(core *state) {
    state->gain = 0;
    for (wide bit = UP(1, {{ leveller.gain_bits - 1 }}); bit; bit >>= 1) {
        wide energy = 0;
        for (int n = 0; n < 2 * FRAME; n++) {
            const wide part = levelled(state->frame[n / 2][n % 2], state->gain + bit);
            energy += part * part;
        }
        if (energy < (wide)FRAME * {{ leveller.power }}) state->gain += bit;
    }
}

/* One channel's share from a column of a tensor. Columns beyond the frame are zeros. */
static int32_t weighted(const core *state, int tensor, int column, const int8_t *weights, int step) {
    int32_t sum = 0;
    if (column < 0 || column >= layers[tensor].length) return 0;
    for (int n = 0; n < layers[tensor].channels; n++)
        sum += (int32_t)state->tensors[tensor][column % RING][n] * weights[n * step];
    return sum;
}

static int16_t activation(const core *state, int n, int column, int channel) {
    const struct layer *layer = &layers[n];
    const int8_t *weights = layer->weights + channel;
    const int step = layer->channels, tap_step = layers[n - 1].channels * step;
    wide sum = biases[layer->first_channel + channel];
    for (int tap = 0; tap < 3; tap++)
        sum += weighted(state, n - 1, column * layer->stride + tap - 1, weights + tap * tap_step, step);
    if (layer->shortcut_stride)
        sum += weighted(state, n - 2, column * layer->shortcut_stride, weights + 3 * tap_step, step);
    return (int16_t)MIN(MAX(sum, 0) >> shifts[layer->first_channel + channel], {{ 2 ** network.activation_bits - 1 }});
}

/* Works out tensor n as far as column `last`, and first what that needs. */
static void extend(core *state, int n, int last) {
    while (state->columns[n] <= last && state->columns[n] < layers[n].length) {
        const int column = state->columns[n]++;
        int16_t *made = state->tensors[n][column % RING];
        if (n) extend(state, n - 1, column * layers[n].stride + 1);
        for (int channel = 0; channel < layers[n].channels; channel++)
            made[channel] = n ? activation(state, n, column, channel)
                              : (int16_t)levelled(state->frame[column][channel], state->gain);
    }
}

static void convolve(core *state) {
    find_gain(state);
    for (int n = 0; n <= LAYERS; n++) state->columns[n] = 0;
    for (int column = 0; column < layers[LAYERS].length; column++) {
        extend(state, LAYERS, column);
        state->total += weighted(state, LAYERS, column, head, 1);
    }
}

{% endblock %}

{% block network_frame %}
    convolve(state);
{% endblock %}

{% block network_result %}
    found.total = DOWN(state->total, {{ d.network.total_shift }});
    state->total = 0;
{% endblock %}
