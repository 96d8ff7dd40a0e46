// Streams words through a core as fast as it takes them. harness.py is the other end.
//
// Request: count of words, count of results to wait for, patience in clocks, then the words.
// Reply:   count of words taken, count of results, count of corrected samples, the clock at which
//          each word was taken, the FIELDS words, the flags and the clock of each result, then the
//          corrected samples, each with its clock.
// Every number is 64 bits wide.
//
// With PACKETS, bit 48 of a word is s_axis_tlast. With LOOP_PERIOD, each word is held on `sense`
// for that many clocks. With CHANNELS, the bits from 49 up are s_axis_tid, and m_axis_tid is above
// the eight flags. CORRECTED is the count of corrected samples for each result. Each has tlast in
// bit 48, and its flags above that.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

#include "Vtop.h"

using Numbers = std::vector<int64_t>;

static const int64_t TLAST = int64_t(1) << 48;
static const int COLUMNS = FIELDS + 2;

static bool receive(Numbers& numbers) {
    return fread(numbers.data(), sizeof(int64_t), numbers.size(), stdin) == numbers.size();
}

static void send(const Numbers& numbers) {
    fwrite(numbers.data(), sizeof(int64_t), numbers.size(), stdout);
}

static void settle(Vtop& core) {
    core.aclk = 0;
    core.eval();
}

static void tick(Vtop& core) {
    core.aclk = 1;
    core.eval();
}

// Settles the core with `word` on its input, or none. True if the coming edge takes the word.
static bool offer(Vtop& core, const int64_t* word, int64_t clock) {
#ifdef LOOP_PERIOD
    core.sense = word && *word;
    settle(core);
    return word && (clock + 1) % LOOP_PERIOD == 0;
#else
    core.s_axis_tvalid = word != nullptr;
    if (word) core.s_axis_tdata = *word & (TLAST - 1);
#ifdef PACKETS
    core.s_axis_tlast = word && *word & TLAST;
#endif
#ifdef CHANNELS
    if (word) core.s_axis_tid = *word >> 49;
#endif
    settle(core);
    return word && core.s_axis_tready;
#endif
}

int main() {
    Vtop core;
    core.aresetn = 0;
    settle(core);
    tick(core);
    core.aresetn = 1;
    core.m_axis_tready = 1;
#ifdef CORRECTED
    core.m_iq_axis_tready = 1;
#endif

    int64_t clock = 0, owed = 0;
    for (Numbers request(3); receive(request);) {
        Numbers words(request[0]), taken, results, corrected;
        if (!receive(words)) return 1;
        const size_t wanted = COLUMNS * request[1], too_many = wanted + COLUMNS * (words.size() + 100);
        for (int64_t idle = 0; idle <= request[2] && results.size() < too_many; ++idle, ++clock) {
            const bool offering = taken.size() < words.size();
            if (!offering && results.size() >= wanted && owed <= 0) break;
            if (offer(core, offering ? &words[taken.size()] : nullptr, clock)) {
                taken.push_back(clock);
                idle = 0;
            }
            if (core.m_axis_tvalid) {
                // Verilator keeps a port of any width as 32-bit words, lowest first.
                int32_t fields[FIELDS];
                memcpy(fields, &core.m_axis_tdata, sizeof fields);
                results.insert(results.end(), fields, fields + FIELDS);
                int64_t flags = core.m_axis_tuser;
#ifdef CHANNELS
                flags |= int64_t(core.m_axis_tid) << 8;
#endif
                results.insert(results.end(), {flags, clock});
                idle = 0;
#ifdef CORRECTED
                owed += CORRECTED;
            }
            if (core.m_iq_axis_tvalid) {
                const int64_t flags = core.m_iq_axis_tuser;
                corrected.push_back(core.m_iq_axis_tdata | TLAST * core.m_iq_axis_tlast | flags << 49);
                corrected.push_back(clock);
                if (owed-- > 0) idle = 0;
#endif
            }
            tick(core);
        }
        send({int64_t(taken.size()), int64_t(results.size() / COLUMNS), int64_t(corrected.size() / 2)});
        send(taken);
        send(results);
        send(corrected);
        fflush(stdout);
    }
    return 0;
}
