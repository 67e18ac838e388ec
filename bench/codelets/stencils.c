/* Stencils over a block whose input has a halo one cell wide. Each sum is in the order of its peer's. */
#include <abele/vertex.h>

typedef struct {
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_ROWS(float) out;
} Average9;

ABELE_VERTEX(Average9)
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
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_ROWS(float) out;
} Average5;

ABELE_VERTEX(Average5)
{
    for (unsigned y = 0; y < self->out.size; y++) {
        const float *a = ABELE_ROW(self->in, y), *b = ABELE_ROW(self->in, y + 1),
                    *c = ABELE_ROW(self->in, y + 2);
        float *out = ABELE_ROW(self->out, y);
        for (long x = 0; x < ABELE_ROW_SIZE(self->out, y); x++)
            out[x] = (a[x + 1] + b[x] + b[x + 1] + b[x + 2] + c[x + 1]) * 0.2F;
    }
    return true;
}

/* The rows of a three-dimensional block, plane after plane. */
typedef struct {
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_ROWS(float) out;
    unsigned height; /* rows in a plane of `out` */
} Average7;

ABELE_VERTEX(Average7)
{
    const unsigned height = self->height, plane = height + 2;
    for (unsigned z = 0; z < self->out.size / height; z++)
        for (unsigned y = 0; y < height; y++) {
            const unsigned row = (z + 1) * plane + y + 1;
            const float *front = ABELE_ROW(self->in, row - plane), *above = ABELE_ROW(self->in, row - 1);
            const float *here = ABELE_ROW(self->in, row);
            const float *below = ABELE_ROW(self->in, row + 1), *back = ABELE_ROW(self->in, row + plane);
            float *out = ABELE_ROW(self->out, z * height + y);
            for (long x = 0; x < ABELE_ROW_SIZE(self->out, z * height + y); x++)
                out[x] = (front[x + 1] + above[x + 1] + here[x] + here[x + 1] + here[x + 2] + below[x + 1] +
                          back[x + 1]) *
                         (1.0F / 7);
        }
    return true;
}

/* Minus the Laplacian, on the same rows. */
typedef struct {
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_ROWS(float) out;
    unsigned height;
} Poisson7;

ABELE_VERTEX(Poisson7)
{
    const unsigned height = self->height, plane = height + 2;
    for (unsigned z = 0; z < self->out.size / height; z++)
        for (unsigned y = 0; y < height; y++) {
            const unsigned row = (z + 1) * plane + y + 1;
            const float *front = ABELE_ROW(self->in, row - plane), *above = ABELE_ROW(self->in, row - 1);
            const float *here = ABELE_ROW(self->in, row);
            const float *below = ABELE_ROW(self->in, row + 1), *back = ABELE_ROW(self->in, row + plane);
            float *out = ABELE_ROW(self->out, z * height + y);
            for (long x = 0; x < ABELE_ROW_SIZE(self->out, z * height + y); x++)
                out[x] = 6 * here[x + 1] -
                         (front[x + 1] + above[x + 1] + here[x] + here[x + 2] + below[x + 1] + back[x + 1]);
        }
    return true;
}
