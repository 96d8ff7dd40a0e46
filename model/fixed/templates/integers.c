typedef int64_t wide;

/* Macros, since a core need not use them all. C leaves shifts of negative numbers open, so these
 * make none. DOWN rounds down. */
#define UP(value, places) ((wide)(value) * ((wide)1 << (places)))
#define DOWN(value, places) with_sign_of(value, fold(value) >> (places))
#define SCALED(value, places) DOWN(UP(value, MAX(places, 0)), MAX(-(places), 0))
#define TIMES_FRACTION(value, factor, bits) DOWN((wide)(value) * (factor) + UP(1, bits) / 2, bits)
#define PROPER_FRACTION(above, below, bits) (UP(lesser(above, below), bits) / ((below) + 1))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline wide with_sign_of(wide sign, wide folded) { return sign < 0 ? ~folded : folded; }
static inline wide fold(wide value) { return with_sign_of(value, value); }
static inline wide lesser(wide a, wide b) { return MIN(a, b); }
static inline wide greater(wide a, wide b) { return MAX(a, b); }
static inline wide clamp(wide value, wide low, wide high) { return MIN(MAX(value, low), high); }
