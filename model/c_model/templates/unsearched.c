{% extends "tone.c" %}

{% block measured %}nothing{% endblock %}

{% block estimator %}
/* The band is so narrow that the fit starts from its centre. */
static measured measure(const core *state) {
    const measured found = {0};
    (void)state;
    return found;
}
{% endblock %}
