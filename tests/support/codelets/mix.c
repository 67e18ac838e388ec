/* A vertex whose outputs depend on every input, on its position and on the sizes of the rows. */
#include <abele/vertex.h>

typedef struct {
    ABELE_INPUT_ROWS(uint32_t) rows;
    ABELE_INPUT_VECTOR(uint32_t) list;
    ABELE_OUTPUT_ROWS(uint32_t) out;
    uint32_t calls;
} Mix;

ABELE_VERTEX(Mix)
{
    uint32_t hash = self->calls++;
    for (uint32_t y = 0; y < self->rows.size; y++, hash++)
        for (uint32_t x = 0; x < ABELE_ROW_SIZE(self->rows, y); x++)
            hash = hash * 31 + ABELE_ROW(self->rows, y)[x];
    for (uint32_t i = 0; i < self->list.size; i++)
        hash = hash * 37 + self->list.data[i];

    /* Some elements are skipped, and must keep their values. */
    for (uint32_t y = 0; y < self->out.size; y++)
        for (uint32_t x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            if ((x + y) % 5 != 4)
                ABELE_ROW(self->out, y)[x] = (hash ^ hash >> 15) + 1000 * y + x;
    return true;
}
