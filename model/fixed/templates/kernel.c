{% from "cordic.c" import polar %}

{% macro state() %}
{% if kept %}
    int64_t kept[{{ kept | length }}];
{% endif %}
{% endmacro %}

{% macro slot(value) %}state->kept[{{ kept.index(value) }}]{% endmacro %}

{% macro stages(value, count) %}
{%- set weights, constant, shift = value.in_stages()[count - 1] %}
{{- "DOWN(" if shift }}{{ stages(value, count - 1) ~ " + " if count > 1 }}
{%- for weight in weights %}
{{- ("-" if loop.first else " - ") if weight < 0 else ("" if loop.first else " + ") }}
{{- "%d * " % (weight | abs) if (weight | abs) != 1 }}{{ names[value.operands[loop.index0]] }}
{%- endfor %}
{{- " %s %d" % ("-" if constant < 0 else "+", constant | abs) if constant }}{{ ", %d)" % shift if shift }}
{%- endmacro %}

{% macro ramp(value) %}
{%- set start, step = names[value.operands[0]], names[value.operands[1]] %}
{%- if value.operands[2:] %}(wide)(((uint64_t)({{ start }} + n * {{ step }}) + (uint64_t)(n * (n - 1) / 2) * (uint64_t){{ names[value.operands[2]] }}) & INT64_MAX)
{%- else %}({{ start }} + n * {{ step }}){% endif %}
{%- endmacro %}

{% macro expression(value) %}
{%- set of, name = kind(value), names[value] %}
{%- set a, b, c = names.get(value.operands[0] if value.operands else none), names.get(value.operands[1] if value.operands[1:] else none), names.get(value.operands[-1] if value.operands else none) %}
{%- if of == "Input" and is_stream %}s->{{ value.name }}
{%- elif of == "Input" %}{{ "samples[n%s]" % (" + %d" % offset(value) if offset(value) else "") if value.rate == Rate.SAMPLE else "in->" ~ value.name }}
{%- elif of == "Sum" %}{{ stages(value, value.in_stages() | length) }}
{%- elif of == "Claim" %}{{ a }}
{%- elif of == "Fold" %}fold({{ a }})
{%- elif of == "WithSign" %}with_sign_of({{ a }}, {{ b }})
{%- elif of == "Select" %}{{ a }} < 0 ? {{ b }} : {{ c }}
{%- elif of == "Minimum" %}lesser({{ a }}, {{ b }})
{%- elif of == "Maximum" %}greater({{ a }}, {{ b }})
{%- elif of == "Bitwise" %}{{ a }} {{ value.symbol }} {{ b }}
{%- elif of == "Delay" %}s->{{ name }}[n % {{ value.samples }}]
{%- elif of in ("Integral", "FrameSum") %}s->{{ name }}[0] += {{ a }}
{%- elif of == "Product" %}TIMES_FRACTION({{ a }}, {{ b }}, {{ value.bits }})
{%- elif of == "Quotient" %}PROPER_FRACTION({{ a }}, {{ b }}, {{ value.bits }})
{%- elif of == "Wrapped" %}(({{ a }} + {{ -value.span[0] }}) & {{ 2 ** value.bits - 1 }}) - {{ -value.span[0] }}
{%- elif of == "Lookup" %}table_{{ name }}[{{ a }}]
{%- elif of == "Length" %}polar_{{ name }}({{ a }}, {{ b }}, &{{ name }}_angle)
{%- elif of == "Block" %}{{ a }}[{{ value.number + value.operands[0].order - 1 }}]
{%- elif of == "Ramp" %}{{ ramp(value) }} >> {{ value.low_bits }} & {{ value.span[1] }}
{%- elif of == "RampFraction" %}{{ ramp(value.operands[0]) }} & {{ value.span[1] }}
{%- elif of == "Angle" %}{{ a }}_angle
{%- elif of in ("FrameBefore", "LastFrame", "AtFrame") %}{{ slot(value) }}
{%- else %}{{ slot(value) }} = number == {{ value.first_frame }} ? {{ a }} :
{{- " %s + %s" % (slot(value), a) if of == "RunningSum" else " %s(%s, %s)" % ("lesser" if of == "RunningMinimum" else "greater", slot(value), a) }}
{%- endif %}
{%- endmacro %}

{% macro sums(totals) %}
{% for total in totals %}
wide {{ names[total] }}{{ "[%d] = {0}" % (kernel.frame // total.length + 2) if kind(total) == "BlockSums" else " = 0" }};
{% endfor %}
for (int n = 0; n < {{ kernel.frame - kernel.skipped }}; n++) {
{% for each in for_each_sample(totals) %}
    {{ statement(each) | trim | indent }}
{% endfor %}
{% for total in totals %}
{% set name, term = names[total], names[total.operands[0]] %}
{% if kind(total) == "FrameSum" %}
    {{ name }} += {{ term }};
{% elif total.order == 1 %}
    {{ name }}[n / {{ total.length }}] += {{ term }};
{% else %}
    {{ name }}[n / {{ total.length }}] += ({{ total.length }} - n % {{ total.length }}) * {{ term }};
    {{ name }}[n / {{ total.length }} + 1] += n % {{ total.length }} * {{ term }};
{% endif %}
{% endfor %}
}
{% endmacro %}

{% macro statement(value) %}
{% if value in graph.loop_sums %}
{{ sums(graph.loop_sums) if value is sameas graph.loop_sums[0] -}}
{% elif kind(value) in ("FrameSum", "BlockSums") %}
{{ sums([value]) -}}
{% elif kind(value) == "Carried" %}
wide {{ names[value] }} = {{ names[value.operands[0]] }};
{% elif kind(value) != "Constant" %}
{% if kind(value) == "Length" %}
wide {{ names[value] }}_angle;
{% endif %}
const wide {{ names[value] }} = {{ expression(value) }};
{% if kind(value) in ("Length", "Ramp") %}
(void){{ names[value] }};
{% endif %}
{% endif %}
{% endmacro %}

{# The last pass follows the loop, so that its values stay in scope. #}
{% macro earlier_passes() %}
for (int pass = 1; pass < {{ graph.passes }}; pass++) {
{% for value in looped if value in graph.varying and value.rate == Rate.FRAME and kind(value) != "Carried" and statement(value) %}
    {{ statement(value) | trim | indent }}
{% endfor %}
{% for total in graph.loop_sums %}
    (void){{ names[total] }};
{% endfor %}
{% for variable, following in graph.carried.items() %}
    const wide next_{{ names[variable] }} = {{ names[following] }};
{% endfor %}
{% for variable in graph.carried %}
    {{ names[variable] }} = next_{{ names[variable] }};
{% endfor %}
}
{% endmacro %}

{% macro frames_from(first) %}
{% set framed = order | selectattr("rate", "eq", Rate.FRAME) | list %}
{% for value in framed if value.first_frame == first and statement(value) %}
{{ statement(value) | trim }}
{% if value in graph.carried and value is sameas (graph.carried | list | last) %}
{{ earlier_passes() | trim }}
{% endif %}
{% endfor %}
{% for following in graph.carried.values() if not first %}
(void){{ names[following] }};
{% endfor %}
{% if framed | selectattr("first_frame", "gt", first) | list %}
if (number > {{ first }}) {
    {{ frames_from(first + 1) | trim | indent }}
}
{% endif %}
{% for value in kept if kind(value) in ("FrameBefore", "LastFrame", "AtFrame") and value.operands[0].first_frame == first %}
{{ "if (number == %d) " % value.number if kind(value) == "AtFrame" }}{{ slot(value) }} = {{ names[value.operands[0]] }};
{% endfor %}
{% endmacro %}

{% macro tables() %}
{% for value in order %}
{% if kind(value) == "Lookup" %}
{{ value.table | c_table("table_" ~ names[value]) }}
{% elif kind(value) == "Length" %}
{{ polar("polar_" ~ names[value], value.cordic) }}
{% endif %}
{% endfor %}
{% endmacro %}

{% macro stream_state(name) %}
typedef struct {
    int64_t n, {{ (order | selectattr("name", "defined") | map(attribute="name") | list + kernel.outputs | map(attribute="name") | list) | unique | join(", ") | wordwrap(84) | indent(12) }};
{% for value in order if kind(value) in ("Delay", "Integral", "FrameSum", "BlockSums") %}
    int64_t {{ names[value] }}[{{ value.samples if kind(value) == "Delay" else 1 + (kind(value) == "BlockSums") }}];
{% endfor %}
} {{ name }};
{% endmacro %}

{% macro stream_step(name) %}
{{ tables() }}
static bool {{ name }}_step({{ name }} *s) {
    const wide n = s->n++;
    bool gives = false;
    (void)n;
{% for value in order if kind(value) != "Constant" %}
{% set own, term = names[value], names.get(value.operands[0] if value.operands else none) %}
{% if kind(value) == "BlockSums" %}
    const wide {{ own }} = s->{{ own }}[0] += {{ "(%d - n %% %d) * " % (value.length, value.length) if value.order == 2 }}{{ term }};
{% if value.order == 2 %}
    s->{{ own }}[1] += n % {{ value.length }} * {{ term }};
{% endif %}
    if (s->n % {{ value.length }} == 0) s->{{ own }}[0] = s->{{ own }}[1], s->{{ own }}[1] = 0, gives = s->n >= {{ value.order * value.length }};
{% elif kind(value) == "FrameSum" %}
    const wide {{ own }} = {{ expression(value) }};
{% else %}
    {{ statement(value) | trim | indent }}
{% endif %}
{% if kind(value) == "Delay" %}
    {{ expression(value) }} = {{ term }};
{% endif %}
{% endfor %}
{% for out in kernel.outputs %}
    s->{{ out.name }} = SCALED({{ names[out.value] }}, {{ out.shift }});
{% endfor %}
    return gives;
}
{% endmacro %}

{% macro functions() %}
{{ tables() -}}
{% if kernel.frame or kernel.frames > 1 %}
/* The arithmetic for frame `number` of a result. */
static void add_frame(core *state, const measured *in, const level *samples, wide number) {
    (void)state, (void)in, (void)samples, (void)number;
    {{ frames_from(0) | trim | indent }}
}

{% endif %}
/* The arithmetic for a whole result. */
static void finish(core *state, const measured *in, answer *result) {
    (void)state, (void)in;
{% for value in order if value.rate == Rate.RESULT and kind(value) != "Constant" %}
    {{ statement(value) | trim | indent }}
{% endfor %}
    result->flags = 0;
{% for flag, test in kernel.flags %}
    if ({{ names[test] }} < 0) result->flags |= {{ flag }};
{% endfor %}
{% for out in kernel.outputs if out.name != "flags" %}
    result->{{ "word" if loop.first else out.name }} = (int32_t)UP({{ names[out.value] }}, {{ out.shift }});
{% endfor %}
}
{% endmacro %}
