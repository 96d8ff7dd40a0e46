// Copy this into your module, and add {{ stated.verilog }} to the project.
// Hz = $signed(m_axis_tdata[31:0]) * {{ "%.10g" % stated.sample_rate }} / 2**32, once for every {{ stated.samples_per_result }} inputs.
{% for field in stated.fields[1:] %}
// {{ field.name }} = $signed(m_axis_tdata[{{ 32 * loop.index + 31 }}:{{ 32 * loop.index }}]) * {{ field.scale }}
{% endfor %}
{% set longest = ports | map(attribute="name") | map("length") | max %}

{{ spec.name }} {{ spec.name }}_0 (
{% for port in ports %}
  {{ (".%s(%s)%s" % (port.name, port.name, "" if loop.last else ",")).ljust(2 * longest + 4) }} // {{ "input " if port.is_input else "output" }} {{ port.range }}{{ port.meaning }}
{% endfor %}
);
