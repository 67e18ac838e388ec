/* Vertices as people write them for an IPU: scalar loops over a small piece each. The benchmark includes this
 * file, so that its OpenMP loops run the very same functions. */
#include <abele/vertex.h>
#include <math.h>

/* ---- Star stencils ---- */

/* The weights of the centre and of each ring of six neighbours. */
#define STAR_CENTRE 0.25F
#define STAR_RING(radius, k) (0.25F * (float)((radius) + 1 - (k)) / (float)((radius) * ((radius) + 1)))

/* The rows of a box run along its last dimension, and `width` of those of `out` make a plane. */
#define STAR_VERTEX(name, radius)                                                                            \
    typedef struct {                                                                                         \
        ABELE_INPUT_ROWS(float) in;                                                                          \
        ABELE_OUTPUT_ROWS(float) out;                                                                        \
        unsigned height, width, depth;                                                                       \
    } name;                                                                                                  \
                                                                                                             \
    ABELE_VERTEX(name)                                                                                       \
    {                                                                                                        \
        const unsigned plane = self->width + 2 * (radius);                                                   \
        for (unsigned x = 0; x < self->height; x++)                                                          \
            for (unsigned y = 0; y < self->width; y++) {                                                     \
                const unsigned row = (x + (radius)) * plane + y + (radius);                                  \
                for (unsigned z = (radius); z < self->depth + (radius); z++) {                               \
                    float sum = STAR_CENTRE * ABELE_ROW(self->in, row)[z];                                   \
                    for (unsigned k = 1; k <= (radius); k++)                                                 \
                        sum += STAR_RING(radius, k) *                                                        \
                               (ABELE_ROW(self->in, row - k * plane)[z] +                                    \
                                ABELE_ROW(self->in, row + k * plane)[z] + ABELE_ROW(self->in, row - k)[z] +  \
                                ABELE_ROW(self->in, row + k)[z] + ABELE_ROW(self->in, row)[z - k] +          \
                                ABELE_ROW(self->in, row)[z + k]);                                            \
                    ABELE_ROW(self->out, x * self->width + y)[z - (radius)] = sum;                           \
                }                                                                                            \
            }                                                                                                \
        return true;                                                                                         \
    }

STAR_VERTEX(Star1, 1)
STAR_VERTEX(Star2, 2)
STAR_VERTEX(Star3, 3)
STAR_VERTEX(Star4, 4)

/* ---- Lattice Boltzmann, D2Q9 ---- */

enum { SPEEDS = 9 };

/* At rest; east, north, west, south; north-east, north-west, south-west, south-east. */
typedef struct cell {
    float f[SPEEDS];
} cell;

static inline float relaxed(float f, float weight, float along, float rest)
{
    const float omega = 1.2F;
    return f + omega * (weight * (rest + along * (3 + 4.5F * along)) - f);
}

/* Streams into column `x` of the middle one of three rows, and collides or bounces. Returns the speed. */
static inline float update_cell(const cell *south, const cell *middle, const cell *north, int west, int x,
                                int east, bool is_solid, cell *to)
{
    const float f[SPEEDS] = {middle[x].f[0],    middle[west].f[1], south[x].f[2],
                             middle[east].f[3], north[x].f[4],     south[west].f[5],
                             south[east].f[6],  north[east].f[7],  north[west].f[8]};
    if (is_solid) {
        *to = (cell){{f[0], f[3], f[4], f[1], f[2], f[7], f[8], f[5], f[6]}};
        return 0;
    }
    const float density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8],
                u = (f[1] + f[5] + f[8] - (f[3] + f[6] + f[7])) / density,
                v = (f[2] + f[5] + f[6] - (f[4] + f[7] + f[8])) / density, square = u * u + v * v,
                rest = 1 - 1.5F * square, side = density * (1.0F / 9), corner = density * (1.0F / 36);
    *to = (cell){{relaxed(f[0], 4 * side, 0, rest), relaxed(f[1], side, u, rest),
                  relaxed(f[2], side, v, rest), relaxed(f[3], side, -u, rest), relaxed(f[4], side, -v, rest),
                  relaxed(f[5], corner, u + v, rest), relaxed(f[6], corner, v - u, rest),
                  relaxed(f[7], corner, -u - v, rest), relaxed(f[8], corner, u - v, rest)}};
    return sqrtf(square);
}

/* `from` is the block with its halo, and all fields are flat. */
typedef struct {
    ABELE_INPUT_VECTOR(float) from;
    ABELE_OUTPUT_VECTOR(float) to;
    ABELE_INPUT_VECTOR(bool) is_solid;
    ABELE_OUTPUT_SCALAR(float) speed;
    int height, width;
} Lattice;

ABELE_VERTEX(Lattice)
{
    const int width = self->width, pitch = width + 2;
    float speed = 0;
    for (int y = 0; y < self->height; y++)
        for (int x = 0; x < width; x++) {
            const cell *south = (const cell *)self->from.data + y * pitch;
            speed += update_cell(south, south + pitch, south + 2 * pitch, x, x + 1, x + 2,
                                 self->is_solid.data[y * width + x], (cell *)self->to.data + y * width + x);
        }
    *self->speed.data = speed;
    return true;
}

/* ---- Work that must go in order ---- */

/* A Kalman filter for a position and a velocity, which passes over outliers. */
static inline void filter_track(const float *hits, float *fitted, unsigned count)
{
    float position = hits[0], velocity = 0, pp = 1, pv = 0, vv = 1;
    for (unsigned i = 0; i < count; i++) {
        position += velocity;
        pp += 2 * pv + vv + 0.01F;
        pv += vv;
        vv += 0.01F;
        const float miss = hits[i] - position, spread = pp + 0.05F;
        if (miss * miss < 4 * spread) {
            const float gain = pp / spread, rate = pv / spread;
            position += gain * miss;
            velocity += rate * miss;
            vv -= rate * pv;
            pv -= gain * pv;
            pp -= gain * pp;
        }
        fitted[i] = position;
    }
}

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} Track;

ABELE_VERTEX(Track)
{
    filter_track(self->in.data, self->out.data, self->in.size);
    return true;
}

static inline void smooth(const float *in, float *out, unsigned count)
{
    float level = 0;
    for (unsigned i = 0; i < count; i++)
        out[i] = level = 0.9F * level + 0.1F * in[i];
}

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} Smooth;

ABELE_VERTEX(Smooth)
{
    smooth(self->in.data, self->out.data, self->in.size);
    return true;
}

static inline void sum_squares(const float *in, float *out, unsigned count)
{
    float sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += in[i] * in[i];
    *out = sum;
}

typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} SumSquares;

ABELE_VERTEX(SumSquares)
{
    sum_squares(self->in.data, self->out.data, self->in.size);
    return true;
}
