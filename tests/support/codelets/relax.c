/* Sweeps over a block with a halo, which differ in the cells that they leave unwritten. */
#include <abele/vertex.h>

typedef struct {
    ABELE_INPUT_ROWS(uint32_t) now;
    ABELE_INPUT_ROWS(uint32_t) before;
    ABELE_INPUT_SCALAR(uint32_t) mask;
    ABELE_OUTPUT_ROWS(uint32_t) after;
    uint32_t salt;
} Sweep;

typedef Sweep Masked, Forked, Fickle, Adding, Counting, Holding;

/* `after` may have a halo too, of which the first row is written. */
#define EACH_CELL(...)                                                                                       \
    const unsigned rim = self->after.size == self->now.size;                                                 \
    for (unsigned y = 0; y + 2 < self->now.size; y++)                                                        \
        for (unsigned x = 0; x + 2 < ABELE_ROW_SIZE(self->now, 0); x++) {                                    \
            const uint32_t *middle = ABELE_ROW(self->now, y + 1) + x;                                        \
            const uint32_t hash = (3 * ABELE_ROW(self->now, y)[x + 1] + 5 * middle[0] + 7 * middle[1] +      \
                                   11 * middle[2] + 13 * ABELE_ROW(self->now, y + 2)[x + 1] +                \
                                   17 * ABELE_ROW(self->before, y)[x] + self->salt) *                        \
                                  2654435761U;                                                               \
            if (rim && y == 0)                                                                               \
                ABELE_ROW(self->after, 0)[x] = hash;                                                         \
            __VA_ARGS__;                                                                                     \
        }                                                                                                    \
    return true

#define CELL ABELE_ROW(self->after, y + rim)[x + rim]

ABELE_VERTEX(Masked)
{
    EACH_CELL(if ((x + y + *self->mask.data) % 5) CELL = hash);
}

ABELE_VERTEX(Forked)
{
    EACH_CELL(if (hash >> 31) CELL = hash / (x + 1); else CELL = hash % (y + 77));
}

ABELE_VERTEX(Fickle)
{
    EACH_CELL(if (hash >> 30) CELL = hash);
}

ABELE_VERTEX(Adding)
{
    EACH_CELL(CELL += hash);
}

ABELE_VERTEX(Counting)
{
    self->salt++;
    EACH_CELL(CELL = hash);
}

const uint32_t *held;

ABELE_VERTEX(Holding)
{
    held = self->now.data;
    EACH_CELL(CELL = hash);
}
