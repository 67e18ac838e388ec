/* The vertices of abele-halo. Abele compiles this file when the program runs. */
#include <abele/vertex.h>

/* Replaces each cell by the mean of the nine around and including it. */
typedef struct {
    ABELE_INPUT_ROWS(float) in; /* the block, with a halo one cell wide */
    ABELE_OUTPUT_ROWS(float) out;
} Average;

ABELE_VERTEX(Average)
{
    for (unsigned y = 0; y < self->out.size; y++) {
        const float *a = ABELE_ROW(self->in, y), *b = ABELE_ROW(self->in, y + 1),
                    *c = ABELE_ROW(self->in, y + 2);
        float *out = ABELE_ROW(self->out, y);
        for (long x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            out[x] =
                (a[x] + a[x + 1] + a[x + 2] + b[x] + b[x + 1] + b[x + 2] + c[x] + c[x + 1] + c[x + 2]) / 9;
    }
    return true;
}

typedef struct {
    ABELE_OUTPUT_ROWS(float) out;
    float value;
} Fill;

ABELE_VERTEX(Fill)
{
    for (unsigned y = 0; y < self->out.size; y++)
        for (long x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            ABELE_ROW(self->out, y)[x] = self->value;
    return true;
}
