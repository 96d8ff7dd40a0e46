{% macro linear(name, layer, input_type) %}
static void {{ name }}(const {{ input_type }} *inputs, wide *sums) {
    {{ layer.weights | c_table("weights") | indent }}
    for (int unit = 0; unit < {{ layer.weights | length }}; unit++) {
        wide sum = 0;
        for (int n = 0; n < {{ layer.weights[0] | length }}; n++) sum += (wide)weights[unit * {{ layer.weights[0] | length }} + n] * inputs[n];
        sums[unit] = SCALED(sum, {{ -layer.shift }});
    }
}
{% endmacro %}
