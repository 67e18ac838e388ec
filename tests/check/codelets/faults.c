/* Vertices that are right or wrong by what they are connected to, and by their state. faults.cpp has the
 * same. */
#include <abele/vertex.h>
#include <ipudef.h>
#include <string.h>

#define VECTORS(name)                                                                                        \
    typedef struct {                                                                                         \
        ABELE_INPUT_VECTOR(float) in;                                                                        \
        ABELE_OUTPUT_VECTOR(float) out;                                                                      \
        int at, row;                                                                                         \
    } name;                                                                                                  \
    ABELE_VERTEX(name)

VECTORS(Double)
{
    for (unsigned i = 0; i < self->in.size; i++)
        self->out.data[i] = 2 * self->in.data[i]; /* line: double */
    return true;
}

VECTORS(Pick)
{
    self->out.data[0] = self->in.data[(unsigned)self->at]; /* line: pick */
    return true;
}

VECTORS(Poke)
{
    float *out = self->out.data;
    out[self->at] = 1; /* line: poke */
    return true;
}

VECTORS(Scribble)
{
    ((float *)self->in.data)[self->at] += 1; /* line: scribble */
    return true;
}

VECTORS(Accumulate)
{
    for (unsigned i = 0; i < self->in.size; i++)
        self->out.data[0] += self->in.data[i]; /* line: accumulate */
    return true;
}

VECTORS(Move)
{
    memcpy(self->out.data, self->in.data, sizeof(float) * (size_t)self->at); /* line: move */
    return true;
}

VECTORS(Clear)
{
    __builtin_memset(self->out.data, 0, 8 * sizeof(float)); /* line: clear */
    return true;
}

VECTORS(Wide)
{
    *(float4 *)self->out.data = *(const float4 *)(self->in.data + self->at); /* line: wide */
    return true;
}

VECTORS(Invert)
{
    for (unsigned i = 0; i < self->in.size; i++)
        self->out.data[i] = 1 / self->in.data[i]; /* line: invert */
    return true;
}

VECTORS(Wild)
{
    *(volatile float *)(uintptr_t)self->at = 1; /* line: wild */
    return true;
}

typedef struct {
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
    int at, row;
} PickRow;

ABELE_VERTEX(PickRow)
{
    self->out.data[0] = ABELE_ROW(self->in, self->row)[self->at]; /* line: pick row */
    return true;
}
