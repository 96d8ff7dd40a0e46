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
    *angle = with_sign_of(real, *angle - {{ -cordic.first_angle }});
{% endif %}
    return along;
}
{% endmacro %}
