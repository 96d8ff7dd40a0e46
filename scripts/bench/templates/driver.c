/* Runs a file of 16-bit samples through the paper's C model, and prints a sum of its results. */
#include <stdio.h>

#include "paper_model.h"

int main(int count, char **arguments) {
    static paper_state state;
    static int16_t samples[4096];
    paper_result result;
    long long sum = 0;
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 2;
    paper_reset(&state);
    for (size_t read; (read = fread(samples, sizeof *samples, 4096, file));)
        for (size_t n = 0; n < read; n++)
            if (paper_push(&state, samples[n] >> 4, &result)) sum += result.word + result.flags;
    printf("%lld\n", sum);
    return 0;
}
