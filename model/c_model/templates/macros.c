{% macro polar(name, cordic) %}
/* A CORDIC: about 1.647 times the length{{ ", and the angle less a quarter turn" if cordic.angles }}. */
static wide {{ name }}(wide real, wide across, wide *angle) {
{% if cordic.angles %}
    {{ cordic.angles | c_table("angles") | indent }}
{% endif %}
    wide along = fold(real);
    *angle = 0;
    for (int step = 0; step < {{ cordic.steps }}; step++) {
        const wide size = fold(across), rest = 2 * (size - along);
        if (step < {{ cordic.growing_steps }}) along += size >> 2 * step;
{% if cordic.angles %}
        *angle += with_sign_of(across, angles[step]);
        across = with_sign_of(across, rest);
{% else %}
        across = rest;
{% endif %}
    }
{% if cordic.angles %}
    *angle = with_sign_of(real, *angle - UP(1, {{ cordic.phase_bits - 2 }}));
{% endif %}
    return along;
}
{% endmacro %}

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

{% macro share(limit, of) %}(DOWN({{ of }} * {{ limit.factor }}, {{ limit.shift }}) + {{ limit.allowance }}){% endmacro %}
