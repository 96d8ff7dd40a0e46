import subprocess

from c_model import STRICT, TRAPS, compiler
from hertzforge.model.fixed import c_backend
from hertzforge.model.fixed.c_backend import c_templates, kernel_in_c
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels import RandomKernel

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


@settings(max_examples=80)
@given(seed=st.integers(0, 10**6))
def test_a_random_kernel(tmp_path_factory, seed):
    case, folder = RandomKernel(seed), tmp_path_factory.mktemp("c")
    main = c_templates(c_backend.__file__).overlay(autoescape=False).from_string(MAIN)
    source = main.render(c=kernel_in_c(case.kernel), k=case.kernel, samples=case.samples)
    (folder / "main.c").write_text(source)
    command = [compiler(), *STRICT, *TRAPS, "main.c", "-o", "main"]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    rows = [
        [*map(int, line.split())]
        for line in subprocess.check_output([folder / "main"]).splitlines()
    ]
    assert [row[0] for row in rows] == case.flags
    assert [row[1 : 1 + len(case.words[0])] for row in rows] == case.words
