/* One step of the heat equation on one tile's block. Abele compiles this file when the program runs. */
#include <abele/vertex.h>

typedef struct {
    ABELE_INPUT_ROWS(float) in; /* the block, with a halo one cell wide */
    ABELE_OUTPUT_ROWS(float) out;
    float rate;
} Diffuse;

ABELE_VERTEX(Diffuse)
{
    for (unsigned y = 0; y < self->out.size; y++) {
        const float *above = ABELE_ROW(self->in, y) + 1, *here = ABELE_ROW(self->in, y + 1) + 1;
        const float *below = ABELE_ROW(self->in, y + 2) + 1;
        float *out = ABELE_ROW(self->out, y);
        for (long x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            out[x] = here[x] + self->rate * (above[x] + below[x] + here[x - 1] + here[x + 1] - 4 * here[x]);
    }
    return true;
}
