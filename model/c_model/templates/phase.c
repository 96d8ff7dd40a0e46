{% extends "fft.c" if d.estimator.search else "unsearched.c" %}
