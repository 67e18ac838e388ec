/* Vertices whose every result depends on every element that they read, and on its place. They leave some of
 * their outputs unwritten. */
#include <abele/vertex.h>

#define STIR_FIELDS                                                                                          \
    ABELE_INPUT_VECTOR(uint32_t) weights;                                                                    \
    ABELE_INOUT_VECTOR(uint8_t) own;                                                                         \
    uint32_t calls

#define STIR_BEGIN(hash)                                                                                     \
    uint32_t hash = self->calls++;                                                                           \
    for (unsigned i = 0; i < self->weights.size; i++)                                                        \
        (hash) = (hash)*3 + self->weights.data[i];                                                           \
    for (unsigned i = 0; i < self->own.size; i++)                                                            \
    (hash) += self->own.data[i] = (uint8_t)(self->own.data[i] * 5 + (hash))

typedef struct {
    ABELE_INPUT_ROWS(uint32_t) in;
    ABELE_OUTPUT_ROWS(uint32_t) out;
    STIR_FIELDS;
} StirRows;

ABELE_VERTEX(StirRows)
{
    STIR_BEGIN(hash);
    for (unsigned y = 0; y < self->in.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->in, y); x++)
            hash = hash * 33 + ABELE_ROW(self->in, y)[x];
    for (unsigned y = 0; y < self->out.size; y++)
        for (unsigned x = 0; x < ABELE_ROW_SIZE(self->out, y); x++) {
            hash = hash * 1664525 + 1013904223;
            if (hash >> 29)
                ABELE_ROW(self->out, y)[x] = hash;
        }
    return true;
}

typedef struct {
    ABELE_INPUT_VECTOR(uint32_t) in;
    ABELE_OUTPUT_VECTOR(uint32_t) out;
    STIR_FIELDS;
} StirFlat;

ABELE_VERTEX(StirFlat)
{
    STIR_BEGIN(hash);
    for (unsigned i = 0; i < self->in.size; i++)
        hash = hash * 33 + self->in.data[i];
    for (unsigned i = 0; i < self->out.size; i++) {
        hash = hash * 1664525 + 1013904223;
        if (hash >> 29)
            self->out.data[i] = hash;
    }
    return true;
}
