// Runs a board's top level beside a model of what is wired to it, and prints each edge of its UART.
//
// Arguments: clocks to run; the tone in cycles a clock; its amplitude; RC in clocks, or 0 for a
// PDM microphone. CLOCK names the crystal's port, and WIRED says that the source has pins.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "Vtop.h"

// An iCE40's pins are all inout, and Verilator gives each such pin's output a name of its own.
#ifdef BOTH_WAYS
#define DRIVEN(pin) pin##__out
#else
#define DRIVEN(pin) pin
#endif

int main(int, char** arguments) {
    Vtop top;
    const double speed = 2 * M_PI * atof(arguments[2]), amplitude = atof(arguments[3]);
    const double time_constant = atof(arguments[4]);
    double capacitor = 0, errors[2] = {0, 0};
    int line = 1, was_high = 0;
#ifdef RESET
    top.RESET = 1;
#endif
    for (long clock = 0, clocks = atol(arguments[1]); clock < clocks; ++clock) {
#ifdef WIRED
        const double input = amplitude * std::cos(speed * clock);
        const int is_high = top.DRIVEN(source_0___05Fo___05Fio);
        if (time_constant) {
            capacitor += (2 * is_high - 1 - capacitor) / time_constant;
            top.source_0___05Fi___05Fio = input > capacitor;
        } else if (was_high && !is_high) {
            const double wanted = input + 2 * errors[0] - errors[1];
            errors[1] = errors[0];
            errors[0] = wanted - (wanted > 0 ? 1 : -1);
            top.source_0___05Fi___05Fio = wanted > 0;
        } else if (is_high) {
            top.source_0___05Fi___05Fio = 0;  // The other channel's turn.
        }
        was_high = is_high;
#endif
        top.CLOCK = 0;
        top.eval();
        top.CLOCK = 1;
        top.eval();
        if (top.DRIVEN(uart_0___05Ftx___05Fio) != line) printf("%ld %d\n", clock, line = !line);
    }
}
