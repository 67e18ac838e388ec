#include "ipu/vertex_cycles.h"

#include "base/error.h"
#include "base/log.h"
#include "codelet/toolchain/cache.h"
#include "ipu/worker_walk.h"
#include "runtime/copy.h"

#include <string.h>

enum {
    START_CYCLES = 10, /* for the supervisor to start a worker, and for that to exit; assumed */

    /* For a vertex with no code. A published five-point stencil took 9.2 for each cell, which is two elements
     * of its fields. */
    FALLBACK_START_CYCLES = 20,
    FALLBACK_ELEMENT_CYCLES = 4,

    MOST_CONSTANT_BYTES = 1 << 26 /* in all, that walks may read */
};

/* All walks together follow about this many instructions, which takes a few seconds. */
static const uint64_t all_fuel = (uint64_t)1 << 30, least_fuel = 1 << 14;

/* Of constants, over all vertices, since many may share a large one. Later vertices do not see theirs. */
static const uint64_t all_readable_bytes = (uint64_t)1 << 30;

typedef struct priced_module {
    const ab_module *module;
    bool is_priced;
    ab_worker_code code;
    uint64_t *runs; /* for each site; zero between walks */
} priced_module;

/* Vertices that agree in all that a walk can see. */
typedef struct shape {
    ab_vertex_count count;
    size_t line_count;
    struct shape_line {
        size_t line;
        double cycles;
    } * lines;
} shape;

struct ab_vertex_counts {
    const abele_executable *executable;
    ab_arena arena;
    size_t module_count;
    priced_module *modules;
    ab_set_count *sets;
    void **constants; /* for each variable: its values, if it is a constant of integers */
    AB_ARRAY(shape) shapes;
    ab_table shape_numbers;
    bool *was_stuck; /* for each type */
    uint64_t fuel;
    uint64_t readable_bytes;
};

ab_vertex_counts *ab_vertex_counts_create(const abele_executable *executable)
{
    ab_vertex_counts *self = AB_NEW(ab_vertex_counts, 1);
    self->executable = executable;
    self->modules = AB_ARENA_NEW(&self->arena, priced_module, executable->vertex_types.count);
    self->sets = AB_ARENA_NEW(&self->arena, ab_set_count, executable->sets.count);
    self->was_stuck = AB_ARENA_NEW(&self->arena, bool, executable->vertex_types.count);
    self->fuel = all_fuel;
    self->readable_bytes = all_readable_bytes;
    return self;
}

void ab_vertex_counts_destroy(ab_vertex_counts *counts)
{
    if (!counts)
        return;
    free(counts->shapes.items);
    ab_table_free(&counts->shape_numbers);
    ab_arena_free(&counts->arena);
    free(counts);
}

/* ---- Code ---- */

static void price(ab_vertex_counts *self, priced_module *priced, const ab_module *module)
{
    priced->module = module;
    if (ab_error_pending())
        return;
    priced->is_priced = ab_worker_code_build(module, &self->arena, &priced->code);
    abele_error cause;
    if (priced->is_priced)
        priced->runs = AB_ARENA_NEW(&self->arena, uint64_t, priced->code.sites.count);
    else if (abele_error_take(&cause))
        ab_log(
            cause.code == ABELE_ERROR_UNSUPPORTED ? AB_LOG_INFO : AB_LOG_WARN,
            "the IPU model guesses some vertices' cycles from their sizes, as it cannot price their code: %s",
            cause.message);
}

static priced_module *module_of(ab_vertex_counts *self, size_t index)
{
    const ab_vertex_type *type = &self->executable->vertex_types.items[index];
    if (!type->module)
        return NULL;
    priced_module *found = self->modules;
    while (found < self->modules + self->module_count && found->module != type->module)
        found++;
    if (found == self->modules + self->module_count)
        price(self, &self->modules[self->module_count++], type->module);
    return found->is_priced && found->code.types.items[type->index].function != AB_ABSENT ? found : NULL;
}

const ab_worker_code *ab_code_of_type(ab_vertex_counts *counts, size_t type)
{
    const priced_module *module = module_of(counts, type);
    return module ? &module->code : NULL;
}

void ab_move_runs_to_lines(const ab_worker_code *code, uint64_t *runs, double scale, double *line_cycles)
{
    for (size_t s = 0; s < code->sites.count; s++) {
        const ab_cost_site *site = &code->sites.items[s];
        double whole = 0;
        for (size_t i = 0; runs[s] && i < site->shares.count; i++)
            whole += site->shares.items[i].weight;
        for (size_t i = 0; runs[s] && i < site->shares.count; i++)
            line_cycles[site->shares.items[i].line] += scale * (double)runs[s] * site->ticks /
                                                       (double)AB_TICKS_PER_CYCLE *
                                                       site->shares.items[i].weight / whole;
        runs[s] = 0;
    }
}

double ab_vertex_cycles_of_ticks(double ticks)
{
    return (double)START_CYCLES + ticks / (double)AB_TICKS_PER_CYCLE;
}

/* ---- What a walk can see ---- */

static bool is_integer(abele_type type)
{
    return type != ABELE_FLOAT && type != ABELE_HALF && type != ABELE_DOUBLE;
}

static void find_constants(ab_vertex_counts *self)
{
    const abele_executable *executable = self->executable;
    self->constants = AB_ARENA_NEW(&self->arena, void *, executable->variables.count);
    size_t room = MOST_CONSTANT_BYTES;
    for (size_t v = 0; v < executable->variables.count; v++) {
        const ab_variable *variable = &executable->variables.items[v];
        const size_t size = abele_type_size(variable->type);
        if (variable->kind != AB_VARIABLE_CONSTANT || !is_integer(variable->type) ||
            variable->count > room / size)
            continue;
        room -= variable->count * size;
        self->constants[v] =
            AB_ARENA_NEW(&self->arena, uint64_t, variable->count * size / sizeof(uint64_t) + 1);
    }
    for (size_t i = 0; i < executable->initialisers.count; i++) {
        const ab_initialiser *initialiser = &executable->initialisers.items[i];
        for (size_t b = 0; b < initialiser->view.block_count; b++) {
            const ab_block *block = &initialiser->view.blocks[b];
            if (self->constants[block->variable])
                (initialiser->value_count == 1 ? ab_fill_block : ab_scatter_block)(
                    block, abele_type_size(initialiser->view.type), self->constants[block->variable],
                    initialiser->values);
        }
    }
}

/* A field's elements, or NULL. Only integers decide anything in an outline. */
static const void *known_values(ab_vertex_counts *self, const abele_field *described, const ab_field *field,
                                ab_arena *scratch)
{
    const size_t size = abele_type_size(described->type);
    if (!is_integer(described->type) || field->view.count > MOST_CONSTANT_BYTES / size)
        return NULL;
    if (described->role == ABELE_STATE && field->state)
        return field->state;
    for (size_t b = 0; b < field->view.block_count; b++)
        if (!self->constants[field->view.blocks[b].variable])
            return NULL;
    if (field->view.count * size > self->readable_bytes)
        return NULL;
    self->readable_bytes -= field->view.count * size;
    void *values = AB_ARENA_NEW(scratch, uint64_t, field->view.count * size / sizeof(uint64_t) + 1);
    for (size_t b = 0; b < field->view.block_count; b++)
        ab_gather_block(&field->view.blocks[b], size, values,
                        self->constants[field->view.blocks[b].variable]);
    return values;
}

static ab_digest digest_of(const ab_walk *walk, uint32_t type)
{
    ab_digest digest = {.low = type};
    for (size_t f = 0; f < walk->type->field_count; f++) {
        const ab_field *field = &walk->fields[f];
        const size_t sizes[] = {field->view.count, field->row_count, field->row_ends != NULL,
                                walk->values[f] != NULL};
        ab_digest_add(&digest, sizes, sizeof sizes);
        if (field->row_ends)
            ab_digest_add(&digest, field->row_ends, field->row_count * sizeof *field->row_ends);
        if (walk->values[f])
            ab_digest_add(&digest, walk->values[f],
                          field->view.count * abele_type_size(walk->type->fields[f].type));
    }
    return digest;
}

/* ---- Counting ---- */

uint32_t ab_workers_of_type(const ab_vertex_counts *counts, const ab_vertex_type *type)
{
    return type->traits & AB_TRAIT_MULTI ? (uint32_t)counts->executable->target.values[ABELE_TARGET_WORKERS]
                                         : 1;
}

static shape walk_shape(ab_vertex_counts *self, ab_walk *walk)
{
    const uint32_t workers = ab_workers_of_type(self, walk->type);
    double slowest = 0, all = 0;
    for (uint32_t worker = 0; worker < workers && !walk->is_stuck; worker++) {
        const uint64_t fuel = walk->fuel = AB_MAX(self->fuel / 16, least_fuel);
        const double ticks = ab_walk_worker(walk, worker);
        self->fuel -= AB_MIN(self->fuel, fuel - walk->fuel);
        slowest = AB_MAX(slowest, ticks);
        all += ticks;
    }
    shape found = {
        .count = {walk->has_guessed ? AB_COUNT_GUESSED : AB_COUNT_EXACT, ab_vertex_cycles_of_ticks(slowest)}};
    const size_t line_count = walk->code->lines.count;
    double *cycles = AB_NEW(double, line_count);
    ab_move_runs_to_lines(walk->code, walk->counts, all > 0 ? slowest / all : 0, cycles);
    for (size_t line = 0; line < line_count; line++)
        found.line_count += cycles[line] > 0;
    found.lines = AB_ARENA_NEW(&self->arena, struct shape_line, found.line_count);
    for (size_t line = 0, kept = 0; line < line_count; line++)
        if (cycles[line] > 0)
            found.lines[kept++] = (struct shape_line){line, cycles[line]};
    free(cycles);
    return found;
}

static const shape *shape_of(ab_vertex_counts *self, const priced_module *module, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &self->executable->vertex_types.items[vertex->type];
    if (!self->constants)
        find_constants(self);
    ab_arena scratch = {0};
    const void **values = AB_ARENA_NEW(&scratch, const void *, type->field_count);
    for (size_t f = 0; f < type->field_count; f++)
        values[f] = known_values(self, &type->fields[f], &vertex->fields[f], &scratch);
    ab_walk walk = {&module->code,          type,
                    vertex->fields,         values,
                    .counts = module->runs, .varies = self->was_stuck[vertex->type]};
    const ab_digest digest = digest_of(&walk, vertex->type);
    size_t *number = ab_table_slot(&self->shape_numbers, &digest, sizeof digest);
    if (*number == AB_ABSENT) {
        shape found = walk_shape(self, &walk);
        if (walk.is_stuck) {
            self->was_stuck[vertex->type] = walk.varies = true;
            walk.is_stuck = false;
            found = walk_shape(self, &walk);
        }
        *number = self->shapes.count;
        AB_PUSH(&self->shapes, found);
    }
    ab_arena_free(&scratch);
    return &self->shapes.items[*number];
}

static ab_vertex_count guess_from_sizes(const ab_vertex_counts *self, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &self->executable->vertex_types.items[vertex->type];
    size_t elements = 0;
    for (size_t f = 0; f < type->field_count; f++)
        elements += type->fields[f].role == ABELE_STATE ? 0 : vertex->fields[f].view.count;
    return (ab_vertex_count){AB_COUNT_NONE,
                             (double)FALLBACK_START_CYCLES +
                                 (double)FALLBACK_ELEMENT_CYCLES *
                                     (double)ab_divide_up(elements, ab_workers_of_type(self, type))};
}

double *ab_lines_of_type(ab_vertex_counts *counts, ab_set_count *set, uint32_t type,
                         const ab_worker_code *code)
{
    for (size_t i = 0; i < set->types.count; i++)
        if (set->types.items[i].type == type)
            return set->types.items[i].cycles;
    double *cycles = AB_ARENA_NEW(&counts->arena, double, code->lines.count);
    AB_APPEND(&counts->arena, &set->types, (ab_type_lines){type, cycles});
    return cycles;
}

ab_set_count *ab_count_set(ab_vertex_counts *counts, const ab_compute_set *set)
{
    ab_set_count *counted = &counts->sets[set - counts->executable->sets.items];
    if (counted->vertices)
        return counted;
    counted->vertices = AB_ARENA_NEW(&counts->arena, ab_vertex_count, set->vertex_count);
    for (size_t v = 0; v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        const priced_module *module = module_of(counts, vertex->type);
        const shape *found = module ? shape_of(counts, module, vertex) : NULL;
        counted->vertices[v] = found ? found->count : guess_from_sizes(counts, vertex);
        double *cycles = found ? ab_lines_of_type(counts, counted, vertex->type, &module->code) : NULL;
        for (size_t i = 0; found && i < found->line_count; i++)
            cycles[found->lines[i].line] += found->lines[i].cycles;
    }
    return counted;
}
