{% extends "tone.c" %}
{% set fft = d.estimator.search if d.method == "phase" else d.estimator %}

{% block estimator_state %}
    {{ [-fft.spectrum_limit, fft.spectrum_limit] | c_type }} spectra[{{ 2 + fft.is_complex }}][{{ fft.frame }}][2];
{% endblock %}

{% block measured %}position, below, peak, above, real, imaginary, lower, lower_place, upper, upper_place{% endblock %}

{% block estimator %}
{% from "cordic.c" import polar %}
enum { POINTS = {{ fft.frame }} };
typedef {{ [-fft.spectrum_limit, fft.spectrum_limit] | c_type }} part;
typedef part bin[2];

{{ polar("magnitude", fft.magnitudes) }}
static wide twiddled(wide value, int turn) {
    {{ fft.cosines | c_table("cosines") | indent }}
    return TIMES_FRACTION(value, cosines[turn], {{ fft.twiddle_bits }});
}

static void halve_into(part *target, wide real, wide imaginary) {
    target[0] = (part)DOWN(real, 1);
    target[1] = (part)DOWN(imaginary, 1);
}

/* Each stage joins the half-spectra of two interleaved runs of samples. */
static bin *transform(core *state, const level *frame) {
{% if fft.frame > d.estimator.frame %}
{% set gain, padding = d.estimator.fit.mean_gain, d.estimator.padding %}
    wide mean = 0;
{% if d.estimator.fit.fits_dc %}
    for (int n = 0; n < FRAME; n++) mean += frame[n];
{% endif %}
    mean = clamp(DOWN(mean * {{ gain.factor }}, {{ gain.shift }}), -{{ fft.sample_limit }}, {{ fft.sample_limit }});
{% endif %}
    for (int n = 0; n < POINTS; n++) {
{% if fft.frame > d.estimator.frame %}
        const bool inside = n >= {{ padding }} && n < {{ padding }} + FRAME;
        state->spectra[0][n][0] = (part)(inside ? frame[n - {{ padding }}] : mean);
{% else %}
        state->spectra[0][n][0] = (part)frame[n];
{% endif %}
        state->spectra[0][n][1] = 0;
    }
    for (int stage = 0; stage < {{ fft.stages }}; stage++) {
        const int runs = POINTS >> (stage + 1), last = 1 << stage, bins = last / 2 + 1;
        bin *from = state->spectra[stage & 1], *to = state->spectra[~stage & 1];
        for (int run = 0; run < runs; run++, to += last + 1) {
            for (int k = 0; k < bins; k++) {
                const part *even = from[run * bins + k], *odd = from[(run + runs) * bins + k];
                const int cosine = k * runs, sine = POINTS / 4 - cosine;
                const wide real = twiddled(odd[0], cosine) + twiddled(odd[1], sine);
                const wide imaginary = twiddled(odd[1], cosine) - twiddled(odd[0], sine);
                halve_into(to[last - k], even[0] - real, imaginary - even[1]);
                halve_into(to[k], even[0] + real, even[1] + imaginary);
            }
        }
    }
    return state->spectra[{{ fft.stages % 2 }}];
}

{% if fft.is_complex %}
/* From the half-spectra of I and of Q to the whole spectrum of I + jQ. */
static bin *joined(core *state) {
    bin *whole = state->spectra[2], *half = transform(state, state->frame);
    for (int k = 0; k <= POINTS / 2; k++) {
        whole[(POINTS - k) % POINTS][0] = whole[k][0] = half[k][0];
        whole[(POINTS - k) % POINTS][1] = (part)-half[k][1];
        whole[k][1] = half[k][1];
    }
    half = transform(state, state->frame + FRAME);
    for (int k = 0; k < POINTS; k++) {
        const part *q = half[MIN(k, POINTS - k)];
        whole[k][0] = (part)(whole[k][0] + (k > POINTS / 2 ? q[1] : -q[1]));
        whole[k][1] = (part)(whole[k][1] + q[0]);
    }
    return whole;
}

{% endif %}
static wide windowed(bin *spectrum, int k, int p) {
{% if fft.is_complex %}
    k = (k + POINTS) % POINTS;
{% if fft.window == "hann" %}
    return DOWN(2 * (wide)spectrum[k][p] - spectrum[(k + POINTS - 1) % POINTS][p] - spectrum[(k + 1) % POINTS][p], 2);
{% endif %}
{% elif fft.window == "hann" %}
    if (k > 0 && k < POINTS / 2)
        return DOWN(2 * (wide)spectrum[k][p] - spectrum[k - 1][p] - spectrum[k + 1][p], 2);
{% endif %}
    return spectrum[k][p];
}

static wide height(bin *spectrum, int k) {
    wide angle;
    return magnitude(windowed(spectrum, k, 0), windowed(spectrum, k, 1), &angle);
}

/* The strongest bin of the band. */
static measured measure(core *state) {
    bin *spectrum = {{ "joined(state)" if fft.is_complex else "transform(state, state->frame)" }};
    measured found = {0};
    int peak = 0;
{% if fft.dc_removal != "none" %}
    spectrum[0][0] = {{ "spectrum[1][0]" if fft.dc_removal == "windowed mean" else 0 }};
    spectrum[0][1] = 0;
{% endif %}
    found.peak = -1;
    for (int k = {{ fft.bins[0] }}; k <= {{ fft.bins[1] }}; k++) {
        const wide here = height(spectrum, k);
        if (here > found.peak) found.peak = here, peak = k;
    }
{% for side in fft.sides %}
    for (int k = {{ fft.bins[0] }}; k <= {{ fft.bins[1] }}; k++) {
        const wide here = {{ "k - peak" if side == "upper" else "peak - k" }} < {{ fft.main_lobe_bins }} ? 0 : height(spectrum, k);
        if (here > found.{{ side }}) found.{{ side }} = here, found.{{ side }}_place = UP(k, {{ fft.fraction_bits }});
    }
{% endfor %}
    found.position = UP(peak, {{ fft.fraction_bits }});
    found.below = height(spectrum, peak - 1);
    found.above = height(spectrum, peak + 1);
    found.real = windowed(spectrum, peak, 0);
    found.imaginary = windowed(spectrum, peak, 1);
    return found;
}
{% endblock %}
