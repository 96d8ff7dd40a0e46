import subprocess

import numpy as np
from c_model import STRICT, TRAPS, compiler
from hertzforge.model.fixed import c_backend
from hertzforge.model.fixed.c_backend import c_templates, kernel_in_c, stream_in_c
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import RandomKernel
from stream_kernels import RandomStream

MAIN = """
#include <stdint.h>
#include <stdio.h>
{% include "integers.c" %}
typedef struct { char unused; {{ c.state }} } core;
typedef struct { int32_t word, field_1, field_2; uint8_t flags; } answer;
typedef int16_t level;
typedef int measured;
{{ c.functions }}
{{ samples | c_table("all_samples") }}
int main(void) {
    static core state;
    answer result = {0, 0, 0, 0};
    for (int n = 0; n < {{ samples | length }} * {{ k.frames }}; n++) {
        level frame[{{ k.frame }}];
        for (int s = 0; s < {{ k.frame }}; s++) frame[s] = all_samples[n * {{ k.frame }} + s];
        add_frame(&state, 0, frame, n % {{ k.frames }});
        if ((n + 1) % {{ k.frames }}) continue;
        finish(&state, 0, &result);
        printf("%d %d %d %d\\n", result.flags, result.word, result.field_1, result.field_2);
    }
    return 0;
}
"""


STREAM = """
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
{% include "integers.c" %}
{{ c | join }}
{{ case.inputs.samples | c_table("samples") }}
{{ case.inputs.step | c_table("steps") }}
int main(void) {
    for (int frame = 0; frame < {{ case.inputs.step | length }}; frame++) {
        filter s = {0};
        s.step = steps[frame];
        for (int n = 0; n < {{ case.kernel.frame }}; n++) {
            s.samples = samples[frame * {{ case.kernel.frame }} + n];
            if (filter_step(&s)) printf("0 %ld\\n", (long)s.block);
            printf("1 %ld\\n", (long)s.sample);
        }
        printf("2 %ld\\n", (long)s.total);
    }
    return 0;
}
"""


def printed_by(template, folder, **values):
    main = c_templates(c_backend.__file__).overlay(autoescape=False).from_string(template)
    (folder / "main.c").write_text(main.render(values))
    command = [compiler(), *STRICT, *TRAPS, "main.c", "-o", "main"]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    lines = subprocess.check_output([folder / "main"]).splitlines()
    return [[*map(int, line.split())] for line in lines]


@settings(max_examples=80)
@given(seed=st.integers(0, 10**6))
def test_a_random_kernel(tmp_path_factory, seed):
    case, folder = RandomKernel(seed), tmp_path_factory.mktemp("c")
    rows = printed_by(MAIN, folder, c=kernel_in_c(case.kernel), k=case.kernel, samples=case.samples)
    assert [row[0] for row in rows] == case.flags
    assert [row[1 : 1 + len(case.words[0])] for row in rows] == case.words


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6))
def test_a_random_stream(tmp_path_factory, seed):
    case, folder = RandomStream(seed), tmp_path_factory.mktemp("c")
    rows = printed_by(STREAM, folder, c=stream_in_c(case.kernel, "filter"), case=case)
    for kind, name in enumerate(["block", "sample", "total"]):
        assert [v for k, v in rows if k == kind] == np.ravel(case.expected[name]).tolist()
