"""Heat spreads through a box whose walls are held at zero: a seven-point stencil in three dimensions.

The box starts as its lowest mode, a product of sines, which each step multiplies by a known factor.
"""

import numpy as np

import abele

SHAPE, STEPS, RATE = (40, 48, 56), 100, 0.125

CODELET = """
#include <abele/vertex.h>

typedef struct {
    ABELE_INPUT_VECTOR(float) in; /* a block with its halo */
    ABELE_OUTPUT_ROWS(float) out; /* the rows of a block, plane after plane */
    unsigned height;              /* rows in a plane of `out` */
    float rate;
} Diffuse;

ABELE_VERTEX(Diffuse)
{
    for (unsigned r = 0; r < self->out.size; r++) {
        const long width = ABELE_ROW_SIZE(self->out, r), row = width + 2, plane = (self->height + 2) * row;
        const float *in = self->in.data + (r / self->height + 1) * plane + (r % self->height + 1) * row + 1;
        for (long x = 0; x < width; x++) {
            const float around = in[x - 1] + in[x + 1] + in[x - row] + in[x + row] + in[x - plane] + in[x + plane];
            ABELE_ROW(self->out, r)[x] = in[x] + self->rate * (around - 6 * in[x]);
        }
    }
    return true;
}
"""


def step(graph: abele.Graph, source: abele.Grid, target: abele.Grid) -> None:
    vertices = graph.compute_set("diffuse")
    for old, new in zip(source.blocks, target.blocks):
        _, height, width = new.interior.shape
        vertices.add("Diffuse", new.tile, in_=old.with_halo.ravel(), out=new.interior.reshape(-1, width),
                     height=height, rate=RATE)
    source.exchange()
    graph.execute(vertices)


def main() -> None:
    graph = abele.Graph()
    graph.add_codelets(CODELET)
    even, odd = graph.grid("even", SHAPE), graph.grid("odd", SHAPE)
    graph.input("heat", even.cells)
    graph.output("heat", even.cells)
    with graph.repeat(STEPS // 2):
        step(graph, even, odd)
        step(graph, odd, even)

    z, y, x = (np.sin(np.pi * np.arange(1, n + 1) / (n + 1)) for n in SHAPE)
    start = (z[:, None, None] * y[:, None] * x).astype(np.float32)
    engine = abele.Engine(graph.compile())
    engine.write("heat", start)
    engine.run()
    heat = engine.read("heat")

    decay = (1 - RATE * sum(2 - 2 * np.cos(np.pi / (n + 1)) for n in SHAPE)) ** STEPS
    print(f"{heat.sum() / start.sum():.4f} of the heat is left; theory says {decay:.4f}")
    np.testing.assert_allclose(heat, decay * start, atol=1e-5)


if __name__ == "__main__":
    main()
