{% extends "tone.c" %}

{% block measured %}nothing{% endblock %}

{% block estimator %}
/* There is no search: all the work starts from the band's centre. */
static measured measure(const core *state) {
    const measured found = {0};
    (void)state;
    return found;
}
{% endblock %}
