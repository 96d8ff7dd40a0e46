// Runs the scripted input of rules.v, and prints all state at each clock named as an argument.
#include <cstdio>
#include <cstdlib>

#include "Vtop.h"

int main(int count, char** arguments) {
    Vtop rules;
    rules.scripted = 1;
    long long clock = 0;
    for (int n = 1; n < count; ++n) {
        for (rules.eval(); clock < atoll(arguments[n]); ++clock) {
            rules.aclk = 1;
            rules.eval();
            rules.aclk = 0;
            rules.eval();
        }
        const unsigned char* bytes = reinterpret_cast<unsigned char*>(&rules.state);
        for (size_t place = sizeof rules.state; place--;) printf("%02x", bytes[place]);
        puts("");
    }
    return 0;
}
