/* Vertices over plain vectors. */
#include <abele/vertex.h>

typedef struct {
    ABELE_OUTPUT_VECTOR(float) a;
    ABELE_INPUT_VECTOR(float) b, c;
} Triad;

ABELE_VERTEX(Triad)
{
    for (unsigned i = 0; i < self->a.size; i++)
        self->a.data[i] = self->b.data[i] + 0.4F * self->c.data[i];
    return true;
}

/* Some rows of a sparse matrix times a vector. `x` is the tile's own entries followed by those it needs of
 * others'. */
typedef struct {
    ABELE_INPUT_VECTOR(unsigned) starts, columns;
    ABELE_INPUT_VECTOR(float) weights, x;
    ABELE_OUTPUT_VECTOR(float) y;
} SparseRows;

ABELE_VERTEX(SparseRows)
{
    for (unsigned row = 0; row < self->y.size; row++) {
        float sum = 0;
        for (unsigned at = self->starts.data[row]; at < self->starts.data[row + 1]; at++)
            sum += self->weights.data[at] * self->x.data[self->columns.data[at]];
        self->y.data[row] = sum;
    }
    return true;
}

/* Iterates the logistic map: all arithmetic, and no memory to speak of. */
typedef struct {
    ABELE_INOUT_SCALAR(float) x;
    unsigned steps;
} Logistic;

ABELE_VERTEX(Logistic)
{
    float x = *self->x.data;
    for (unsigned i = 0; i < self->steps; i++)
        x = 3.7F * x * (1 - x);
    *self->x.data = x;
    return true;
}

typedef struct {
    ABELE_INPUT_SCALAR(unsigned) in;
    ABELE_OUTPUT_SCALAR(unsigned) out;
} Increment;

ABELE_VERTEX(Increment)
{
    *self->out.data = *self->in.data + 1;
    return true;
}

/* The barrier keeps the compiler from dropping the whole batch. */
typedef struct {
    unsigned unused;
} Empty;

ABELE_VERTEX(Empty)
{
    __asm__ volatile("" ::: "memory");
    return true;
}
