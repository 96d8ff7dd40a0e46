"""Compiling a C model as strictly as a firmware project would, and holding it to the golden one."""

import subprocess

import numpy as np
from hertzforge.model.c_model.source import to_c
from hertzforge.model.core.design import Results
from hertzforge.verif.equality import require_equal
from hertzforge.verif.stimulus import mixed_stimulus
from hertzforge.verif.verilator import find_verilator

MAIN = """
#include <stdio.h>
#include "NAME_model.h"
static NAME_state state;
int main(void) {
    NAME_result result;
    int64_t word;
    state.taken = 5;
    NAME_reset(&state);
    while (fread(&word, sizeof word, 1, stdin))
        if (NAME_push(&state, INPUTS, &result)) {
            int32_t iq[2] = {-HALF, HALF / 3};
            CORRECT;
            printf("FORMAT%d %ld %ld\\n", WORDS, result.flags, (long)iq[0], (long)iq[1]);
        }
    return 0;
}
"""
STRICT = ["-std=c99", "-O1", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
TRAPS = ["-fsanitize=undefined,bounds", "-fsanitize-undefined-trap-on-error"]


def compiler():
    """Verilator needs one too, and brings its own where it was installed for us."""
    tools = find_verilator().own_tools
    return next(tools.glob("*-gcc")) if tools else "gcc"


def check_c_model(spec, design, folder, results, written=False, stimulus=mixed_stimulus):
    for name, text in {} if written else to_c(spec.name, design).items():
        (folder / name).write_text(text)
    design = design.changed(input=design.input.changed(channels=1))
    width = design.input.lane_width
    inputs = [f"(int32_t)(word >> {n} & 0xFFFFFF)" for n in range(0, design.input.width, width)]
    inputs += ["word >> 48"] * spec.input.packets
    half, last = 1 << design.input.bits - 1, design.samples_per_result - 1
    main = MAIN.replace("CORRECT", f"NAME_correct(&result, {last}, iq)" * design.is_corrected)
    main = (
        main.replace("HALF", str(half))
        .replace("NAME", spec.name)
        .replace("INPUTS", ", ".join(inputs))
    )
    names = ["word", *(field.name for field in design.interface.fields[1:])]
    main = main.replace("FORMAT", "%ld " * len(names))
    main = main.replace("WORDS", ", ".join(f"(long)result.{name}" for name in names))
    (folder / "main.c").write_text(main)
    command = [compiler(), *STRICT, *TRAPS, "main.c", f"{spec.name}_model.c", "-o", "model"]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    words, expected = stimulus(spec, design, np.random.default_rng(0), results)
    printed = subprocess.check_output([folder / "model"], input=words.tobytes())
    rows = np.array(printed.split(), np.int64).reshape(-1, len(names) + 3)
    require_equal(Results(rows[:, :-3], rows[:, -3]), expected)
    if design.is_corrected:
        samples = np.tile([-half, half // 3], (len(rows) * (last + 1), 1))
        assert np.array_equal(rows[:, -2:], design.corrected(samples, expected)[last :: last + 1])
