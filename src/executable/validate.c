/* See validate.h. Objects are checked in an order in which each relies only on those before it. */
#include "executable/validate.h"

#include "base/error.h"
#include "codelet/types/layout.h"
#include "executable/validate_steps.h"
#include "tensor/type.h"

/* So that sums over all variables, in all replicas and with any padding, are far from overflowing. */
static const uint64_t max_total_bytes = UINT64_C(1) << 56;

/* ---- Variables ---- */

static ab_flaw add_bytes(ab_validator *self, abele_type type, size_t count)
{
    self->total_bytes += count * abele_type_size(type);
    AB_REQUIRE(self->total_bytes <= max_total_bytes, "takes the total past 2^56 bytes");
    return NULL;
}

static ab_flaw check_variable(ab_validator *self, size_t index)
{
    const ab_variable *variable = &self->executable->variables.items[index];
    AB_REQUIRE(variable->type != ABELE_NO_TYPE, "has no type");
    AB_CHECK(ab_validate_shape(variable->rank, variable->shape, variable->count));
    AB_CHECK(add_bytes(self, variable->type, variable->count));
    if (variable->kind == AB_VARIABLE_REPLICA_INDEX)
        AB_REQUIRE(variable->type == ABELE_UINT32 && variable->count == 1,
                   "is a replica index of the wrong form");
    if (variable->kind == AB_VARIABLE_RANDOM_STATE) {
        const size_t count = self->tiles * ab_random_state_per_tile(self->executable);
        AB_REQUIRE(variable->type == ABELE_UINT32 && variable->count == count,
                   "is a random state of the wrong form");
        AB_REQUIRE(!self->has_random_state, "is a second random state");
        self->has_random_state = true;
    }

    size_t unplaced = variable->count;
    ab_cover elements = {.point = &self->cover_point};
    for (size_t i = 0; i < variable->placement_count; i++) {
        const ab_placement *placement = &variable->placements[i];
        AB_REQUIRE(placement->tile < self->tiles, "is on a tile that does not exist");
        AB_REQUIRE(placement->block.variable == index, "has another variable's placement");
        AB_CHECK(ab_validate_elements(self, &placement->block, variable->type, &unplaced));
        ab_cover_add(&elements, &placement->block, false);
    }
    AB_REQUIRE(unplaced == 0 && ab_cover_is_exact(&elements, variable->count),
               "does not have each element on one tile");
    return NULL;
}

static ab_flaw check_initialiser(ab_validator *self, size_t index)
{
    const ab_initialiser *initialiser = &self->executable->initialisers.items[index];
    AB_REQUIRE(initialiser->value_count == 1 || initialiser->value_count == initialiser->view.count,
               "has the wrong number of values");
    return ab_validate_view(self, &initialiser->view);
}

/* ---- Compute sets ---- */

static ab_flaw check_vertex_type(ab_validator *self, size_t index)
{
    const ab_vertex_type *type = &self->executable->vertex_types.items[index];
    if (type->module) /* it was checked once with its module, however many entries refer to it */
        return NULL;
    const char *unsound = ab_layout_fault(&self->phrases, type);
    AB_REQUIRE(!unsound, ab_arena_format(&self->phrases, "is malformed: %s", unsound));
    for (size_t i = 0; i < type->constraint_count; i++)
        AB_REQUIRE(type->constraints[i].first < type->field_count &&
                       type->constraints[i].second < type->field_count,
                   "constrains a field that does not exist");
    return NULL;
}

static ab_flaw check_rows(const ab_field *field, abele_field_form form)
{
    const size_t count = field->view.count, rows = field->row_count;
    AB_REQUIRE(form == ABELE_FORM_ROWS ? rows <= UINT32_MAX : rows == 1,
               "has a field with the wrong number of rows");
    AB_REQUIRE(form != ABELE_FORM_SCALAR || count == 1, "has a scalar field that is not one element");
    if (!field->row_ends) {
        AB_REQUIRE(rows ? count % rows == 0 && count / rows <= UINT32_MAX : count == 0,
                   "has a field that does not divide into its rows");
        return NULL;
    }
    size_t begin = 0;
    for (size_t row = 0; row < rows; begin = field->row_ends[row++])
        AB_REQUIRE(field->row_ends[row] >= begin && field->row_ends[row] - begin <= UINT32_MAX,
                   "has a row of impossible length");
    AB_REQUIRE(begin == count, "has a field that does not divide into its rows");
    return NULL;
}

static ab_flaw check_field(ab_validator *self, const ab_field *field, const abele_field *declared)
{
    AB_REQUIRE(ab_view_holds(&field->view, declared->type, field->view.count),
               "has a field of the wrong type");
    AB_CHECK(check_rows(field, declared->form));
    if (declared->role == ABELE_STATE) {
        AB_REQUIRE(field->view.block_count == 0, "has state that is connected");
        return add_bytes(self, declared->type, field->view.count);
    }
    AB_REQUIRE(field->binding != AB_BIND_PRIVATE || declared->role == ABELE_INPUT,
               "has an output that is bound as an input");
    return ab_validate_view(self, &field->view);
}

static ab_flaw check_set(ab_validator *self, size_t index)
{
    const ab_compute_set *set = &self->executable->sets.items[index];
    for (size_t i = 0; i < set->vertex_count; i++) {
        const ab_vertex *vertex = &set->vertices[i];
        const ab_vertex_type *type = &self->executable->vertex_types.items[vertex->type];
        AB_REQUIRE(vertex->tile < self->tiles, "has a vertex on a tile that does not exist");
        AB_REQUIRE(self->has_random_state || !(type->traits & AB_TRAIT_RANDOM),
                   "has a vertex that lacks its random state");
        for (size_t j = 0; j < type->field_count; j++)
            AB_CHECK(check_field(self, &vertex->fields[j], &type->fields[j]));
    }
    return NULL;
}

/* ---- The host ---- */

static ab_flaw check_handle(ab_validator *self, const ab_host_handle *handle)
{
    AB_CHECK(ab_validate_shape(handle->rank, handle->shape, handle->view.count));
    return ab_validate_view(self, &handle->view);
}

static ab_flaw check_host_read(ab_validator *self, size_t index)
{
    return check_handle(self, &self->executable->host_reads.items[index]);
}

static ab_flaw check_host_write(ab_validator *self, size_t index)
{
    return check_handle(self, &self->executable->host_writes.items[index]);
}

static ab_flaw check_stream(ab_validator *self, size_t index)
{
    return self->executable->streams.items[index].type == ABELE_NO_TYPE ? "has no type" : NULL;
}

static ab_flaw check_remote_buffer(ab_validator *self, size_t index)
{
    return self->executable->remote_buffers.items[index].type == ABELE_NO_TYPE ? "has no type" : NULL;
}

/* ---- The whole ---- */

static bool check_each(ab_validator *self, const char *noun, size_t count,
                       ab_flaw check(ab_validator *, size_t))
{
    for (size_t i = 0; i < count; i++) {
        const ab_flaw found = check(self, i);
        if (found)
            return ab_fail(ABELE_ERROR_FILE, "the executable is damaged (%s %zu %s); build it again", noun, i,
                           found);
    }
    return true;
}

bool ab_executable_validate(const abele_executable *executable)
{
    const uint64_t *target = executable->target.values;
    const size_t replicas = executable->replica_count;
    if (replicas == 0 || target[ABELE_TARGET_IPUS] % replicas != 0 || target[ABELE_TARGET_TILES] < replicas)
        return ab_fail(
            ABELE_ERROR_FILE,
            "the executable is damaged (its %zu replicas do not divide its target); build it again",
            replicas);

    ab_validator self = {.executable = executable,
                         .tiles = ab_executable_tiles(executable),
                         .cover_point = ab_cover_random_point()};
    const bool ok =
        check_each(&self, "variable", executable->variables.count, check_variable) &&
        check_each(&self, "initialiser", executable->initialisers.count, check_initialiser) &&
        check_each(&self, "vertex type", executable->vertex_types.count, check_vertex_type) &&
        check_each(&self, "compute set", executable->sets.count, check_set) &&
        check_each(&self, "host read", executable->host_reads.count, check_host_read) &&
        check_each(&self, "host write", executable->host_writes.count, check_host_write) &&
        check_each(&self, "stream", executable->streams.count, check_stream) &&
        check_each(&self, "remote buffer", executable->remote_buffers.count, check_remote_buffer) &&
        check_each(&self, "step", executable->steps.count, ab_validate_step) &&
        check_each(&self, "program", executable->programs.count, ab_validate_program);
    ab_arena_free(&self.phrases);
    return ok;
}
