/* The reference interpreter of random_program.h. */
#include "support/random_steps.h"

static void run_mix(random_program *self, random_vertex *vertex, const uint64_t *before)
{
    uint32_t hash = vertex->state++;
    for (size_t y = 0; y < vertex->rows.count; y++, hash++)
        for (size_t x = 0; x < vertex->rows.rows[y].count; x++)
            hash = hash * 31 + (uint32_t)before[vertex->rows.rows[y].elements[x]];
    for (size_t i = 0; i < vertex->list.count; i++)
        hash = hash * 37 + (uint32_t)before[vertex->list.elements[i]];
    for (uint32_t y = 0; y < vertex->out.count; y++)
        for (uint32_t x = 0; x < vertex->out.rows[y].count; x++)
            if ((x + y) % 5 != 4)
                self->values[vertex->out.rows[y].elements[x]] = (hash ^ hash >> 15) + 1000 * y + x;
}

/* A write through an Input lasts if the Input is contiguous, on the tile, not constant and no one's output.
 */
static void run_scribble(random_program *self, const random_vertex *vertex, const bool *is_output)
{
    const listed_view *block = &vertex->list;
    for (size_t i = 0; i < block->count; i++) {
        const size_t element = block->elements[i], variable = variable_of(&self->maker, element);
        if (element != block->elements[0] + i || variable != variable_of(&self->maker, block->elements[0]) ||
            variable == GRIDS || self->tiles[element] != vertex->tile || is_output[element])
            return;
    }
    for (size_t i = 0; i < block->count; i++)
        self->values[block->elements[i]] = (uint32_t)(self->values[block->elements[i]] * 3 + vertex->state);
}

static void mark(bool *marks, const listed_view *view)
{
    for (size_t i = 0; i < view->count; i++)
        marks[view->elements[i]] = true;
}

static void run_set(random_program *self, const random_step *step, const uint64_t *before)
{
    bool *is_output = AB_NEW(bool, self->maker.element_count);
    for (const random_vertex *vertex = step->vertices; vertex < step->vertices + step->count; vertex++) {
        for (size_t y = 0; y < vertex->out.count; y++)
            mark(is_output, &vertex->out.rows[y]);
        if (vertex->kind == COUNT)
            mark(is_output, &vertex->list);
    }
    for (random_vertex *vertex = step->vertices; vertex < step->vertices + step->count; vertex++) {
        if (vertex->kind == MIX)
            run_mix(self, vertex, before);
        if (vertex->kind == SCRIBBLE)
            run_scribble(self, vertex, is_output);
        for (size_t i = 0; vertex->kind == COUNT && i < vertex->list.count; i++)
            self->values[vertex->list.elements[i]] = FIRST_COUNTER + self->tile_counters[vertex->tile]++;
    }
    free(is_output);
}

static void interpret(random_program *self, const random_step *step)
{
    if (step->children) {
        const size_t times = step->kind == IF ? self->values[step->from.elements[0]] != 0 : step->count;
        for (size_t i = 0; i < times; i++)
            interpret(self, step->children[step->kind == SEQUENCE ? i : 0]);
        return;
    }
    uint64_t *before = ab_duplicate(self->values, self->maker.element_count * sizeof *before);
    if (step->kind == SET)
        run_set(self, step, before);
    for (size_t i = 0, count = step->to.count; i < count; i++) {
        const size_t to = step->to.elements[i];
        self->values[to] = step->kind == COPY
                               ? before[step->from.elements[i]]
                               : (uint32_t)(5 * before[to] + before[step->from.elements[count - 1 - i]]);
    }
    free(before);
}

void random_program_interpret(random_program *self)
{
    interpret(self, self->root);
}

void random_program_expect(const random_program *self, size_t variable, const void *data)
{
    const listed_view *whole = &self->maker.variables.items[variable];
    const size_t size = abele_type_size(abele_tensor_type(whole->tensor));
    for (size_t i = 0; i < whole->count; i++)
        if (memcmp((const char *)data + i * size, &self->values[whole->elements[i]], size) != 0)
            fail_msg("element %zu of variable %zu differs from the reference", i, variable);
}
