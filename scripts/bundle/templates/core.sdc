# For {{ spec.name }} as the top level{% block use %}{% endblock %}. Inside a design that already constrains the clock
# on aclk, leave this file out: the core has one clock and no multicycle path.
{% if spec.input.format == "comparator" %}
# The loop is made for exactly {{ clock_hz | with_prefix("Hz") }}.
{% else %}
# It keeps up with its input at {{ needed_hz | with_prefix("Hz") }} or more.
{% endif %}
create_clock -name aclk -period {{ "%.3f" % ((1e12 / clock_hz) // 1 / 1000) }} [get_ports aclk]
{% if spec.input.format == "comparator" %}
set_false_path -from [get_ports sense]
{% endif %}
