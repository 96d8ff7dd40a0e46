{% extends "core.sdc" %}
{% block use %}, or out of context{% endblock %}
