/* Heat spreads through a box whose walls are held at zero: a seven-point stencil in three dimensions.
 *
 * The box starts as its lowest mode, a product of sines, which each step multiplies by a known factor. */
#include <abele/abele.h>
#include <math.h>
#include <stdio.h>

enum { DEPTH = 40, HEIGHT = 48, WIDTH = 56, STEPS = 100 };
static const double rate = 0.125;

static const char codelet[] =
    "#include <abele/vertex.h>\n"
    "typedef struct {\n"
    "    ABELE_INPUT_VECTOR(float) in; /* a block with its halo */\n"
    "    ABELE_OUTPUT_ROWS(float) out; /* the rows of a block, plane after plane */\n"
    "    unsigned height;              /* rows in a plane of `out` */\n"
    "    float rate;\n"
    "} Diffuse;\n"
    "ABELE_VERTEX(Diffuse)\n"
    "{\n"
    "    for (unsigned r = 0; r < self->out.size; r++) {\n"
    "        const long width = ABELE_ROW_SIZE(self->out, r), z = r / self->height, y = r % self->height;\n"
    "        const long row = width + 2, plane = (self->height + 2) * row;\n"
    "        const float *in = self->in.data + (z + 1) * plane + (y + 1) * row + 1;\n"
    "        for (long x = 0; x < width; x++) {\n"
    "            const float around =\n"
    "                in[x - 1] + in[x + 1] + in[x - row] + in[x + row] + in[x - plane] + in[x + plane];\n"
    "            ABELE_ROW(self->out, r)[x] = in[x] + self->rate * (around - 6 * in[x]);\n"
    "        }\n"
    "    }\n"
    "    return true;\n"
    "}\n";

static abele_program *step(abele_graph *graph, const abele_grid *from, const abele_grid *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "diffuse");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        const abele_grid_block block = abele_grid_block_at(to, b);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Diffuse");
        abele_vertex_connect(vertex, "in", abele_tensor_flatten(abele_grid_block_at(from, b).with_halo));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten_dims(block.interior, 0, 2));
        abele_vertex_set(vertex, "height", ABELE_SCALAR((double)abele_tensor_shape(block.interior)[1]));
        abele_vertex_set(vertex, "rate", ABELE_SCALAR(rate));
        abele_graph_map_vertex(graph, vertex, block.tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

static abele_executable *compile(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_graph_add_codelet_text(graph, NULL, "diffuse.c", codelet);
    const abele_grid_layout box = {.rank = 3, .shape = {DEPTH, HEIGHT, WIDTH}, .halo = 1};
    abele_grid *even = abele_grid_create(graph, "even", ABELE_FLOAT, box);
    abele_grid *odd = abele_grid_create(graph, "odd", ABELE_FLOAT, box);
    abele_graph_add_host_write(graph, "heat", abele_grid_cells(even));
    abele_graph_add_host_read(graph, "heat", abele_grid_cells(even));

    abele_program *two_steps = abele_program_append(step(graph, even, odd), step(graph, odd, even));
    abele_program *loop = abele_program_repeat(STEPS / 2, two_steps);
    abele_executable *executable = abele_compile(graph, 1, &loop, NULL);
    abele_grid_destroy(even);
    abele_grid_destroy(odd);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return executable;
}

static double angle(int extent)
{
    return acos(-1) / (extent + 1);
}

static double mode(int cell)
{
    const int z = cell / (HEIGHT * WIDTH), y = cell / WIDTH % HEIGHT, x = cell % WIDTH;
    return sin((z + 1) * angle(DEPTH)) * sin((y + 1) * angle(HEIGHT)) * sin((x + 1) * angle(WIDTH));
}

int main(void)
{
    enum { CELLS = DEPTH * HEIGHT * WIDTH };
    static float heat[CELLS];
    for (int cell = 0; cell < CELLS; cell++)
        heat[cell] = (float)mode(cell);

    abele_engine *engine = abele_engine_create(compile(), NULL);
    abele_engine_write(engine, "heat", heat, sizeof heat);
    abele_engine_run(engine, 0);
    abele_engine_read(engine, "heat", heat, sizeof heat);
    abele_engine_destroy(engine);
    if (abele_error_report())
        return 1;

    const double loss = 6 - 2 * (cos(angle(DEPTH)) + cos(angle(HEIGHT)) + cos(angle(WIDTH)));
    const double decay = pow(1 - rate * loss, STEPS);
    int wrong = 0;
    for (int cell = 0; cell < CELLS; cell++)
        wrong += !(fabs(heat[cell] - decay * mode(cell)) < 1e-5);
    printf("theory says that %.4f of the heat is left; %d cells disagree\n", decay, wrong);
    return wrong > 0;
}
