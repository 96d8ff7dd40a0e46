{% extends "tone.c" %}
{% set fft = d.estimator.search if d.method == "phase" else d.estimator %}

{% block estimator_state %}
    {{ [-fft.spectrum_limit, fft.spectrum_limit] | c_type }} spectra[2][{{ fft.frame }}][2];
{% endblock %}

{% block measured %}position, below, peak, above, real, imaginary, undertone{% endblock %}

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
static bin *transform(core *state) {
{% if fft.frame > d.estimator.frame %}
{% set gain, padding = d.estimator.fit.mean_gain, d.estimator.padding %}
    wide mean = 0;
    for (int n = 0; n < FRAME; n++) mean += state->frame[n];
    mean = clamp(DOWN(mean * {{ gain.factor }}, {{ gain.shift }}), -{{ fft.sample_limit }}, {{ fft.sample_limit }});
{% endif %}
    for (int n = 0; n < POINTS; n++) {
{% if fft.frame > d.estimator.frame %}
        const bool inside = n >= {{ padding }} && n < {{ padding }} + FRAME;
        state->spectra[0][n][0] = (part)(inside ? state->frame[n - {{ padding }}] : mean);
{% else %}
        state->spectra[0][n][0] = (part)state->frame[n];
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

static wide windowed(bin *spectrum, int k, int p) {
{% if fft.window == "hann" %}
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
    bin *spectrum = transform(state);
    measured found;
    int peak = 0;
{% if fft.dc_removal != "none" %}
    spectrum[0][0] = {{ "spectrum[1][0]" if fft.dc_removal == "windowed mean" else 0 }};
{% endif %}
    found.peak = -1;
    for (int k = {{ fft.bins[0] }}; k <= {{ fft.bins[1] }}; k++) {
        const wide here = height(spectrum, k);
        if (here > found.peak) found.peak = here, peak = k;
    }
    found.undertone = 0;
{% if fft.sees_undertone %}
    for (int k = {{ fft.bins[0] }}; k <= peak - {{ fft.main_lobe_bins }}; k++)
        found.undertone = greater(found.undertone, height(spectrum, k));
{% endif %}
    found.position = UP(peak, {{ fft.fraction_bits }});
    found.below = height(spectrum, peak - 1);
    found.above = height(spectrum, peak + 1);
    found.real = windowed(spectrum, peak, 0);
    found.imaginary = windowed(spectrum, peak, 1);
    return found;
}
{% endblock %}
