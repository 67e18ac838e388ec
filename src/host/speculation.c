#include "host/speculation.h"

#include "base/log.h"
#include "base/text.h"

/* What has been seen of a field, if not one value. */
enum { NOTHING = -1, USELESS = -2 };

/* A loop with more iterations gains little from knowing how many. */
enum { LARGEST_VALUE = 64 };

static const ab_vertex_type *type_of(const ab_speculation *self, const ab_host *host)
{
    return &host->executable->vertex_types.items[self->callee->type];
}

static ab_library *specialise(const ab_speculation *self, const ab_vertex_type *type, ab_arena *arena)
{
    ab_specialisation shapes = *self->shapes;
    ab_field_shape *fields = AB_ARENA_COPY(arena, shapes.fields, type->field_count);
    for (const ab_guard *guard = self->guards; guard < self->guards + self->guard_count; guard++) {
        fields[guard->field].has_value = true;
        fields[guard->field].value = guard->value;
    }
    shapes.fields = fields;
    return ab_library_specialise(type->module, 1, &shapes);
}

static ab_library *widen(const ab_speculation *self, const ab_vertex_type *type, ab_arena *arena)
{
    ab_gang_shape shape = *self->callee->gang_shape;
    ab_gang_field *fields = AB_ARENA_COPY(arena, shape.fields, type->field_count);
    for (const ab_guard *guard = self->guards; guard < self->guards + self->guard_count; guard++) {
        fields[guard->field].storage = AB_STORAGE_SHARED;
        fields[guard->field].has_value = true;
        fields[guard->field].state = (ab_gang_number){AB_SPREAD_CONSTANT, guard->value};
    }
    shape.fields = fields;
    return ab_gangs_widen(type, 1, &shape);
}

static ab_library *make_speculation(const ab_host *host, void *context)
{
    ab_speculation *self = context;
    const ab_vertex_type *type = type_of(self, host);
    if (self->entry) /* the child of a fork begins again, but the guards of code in use must stay */
        return NULL;
    self->guard_count = 0;
    for (size_t f = 0; f < type->field_count; f++) {
        const int64_t seen = self->seen[f];
        if (seen < 0)
            continue;
        self->guards[self->guard_count++] = (ab_guard){f, type->fields[f].offset, (uint32_t)seen};
        ab_log(AB_LOG_INFO, "field '%s' of %s has always been %d", type->fields[f].name, type->name,
               (int)seen);
    }
    ab_arena arena = {0};
    ab_library *library = (self->shapes ? specialise : widen)(self, type, &arena);
    ab_arena_free(&arena);
    if (library) {
        ab_count_choice(&host->choices->speculations, 1);
        self->entry = ab_library_entry(library, 0);
    }
    return library;
}

ab_speculation *ab_speculation_create(ab_host *host, const ab_callee *callee, const ab_specialisation *shapes)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[callee->type];
    size_t count = 0;
    for (size_t f = 0; f < type->field_count; f++)
        count += ab_type_can_watch(type, f);
    if (count == 0)
        return NULL;
    ab_speculation *self = AB_ARENA_NEW(&host->arena, ab_speculation, 1);
    const ab_phrase purpose =
        ab_phrase_of("%s %s for its Inputs' values", shapes ? "specialise" : "widen", type->name);
    *self = (ab_speculation){.guards = AB_ARENA_NEW(&host->arena, ab_guard, count),
                             .build = ab_build_add(host, make_speculation, self, purpose.text),
                             .callee = callee,
                             .shapes = shapes,
                             .seen = AB_ARENA_NEW(&host->arena, _Atomic int64_t, type->field_count)};
    for (size_t f = 0; f < type->field_count; f++)
        self->seen[f] = ab_type_can_watch(type, f) ? NOTHING : USELESS;
    return self;
}

/* Two threads may overwrite each other's first value. That can only make a worse guess. */
void ab_speculation_watch(ab_speculation *speculation, const ab_host *host, const void *object)
{
    const ab_vertex_type *type = type_of(speculation, host);
    for (size_t f = 0; f < type->field_count; f++) {
        const int64_t seen = speculation->seen[f];
        if (seen == USELESS)
            continue;
        const int64_t value = *ab_scalar_in(object, type->fields[f].offset);
        if (value != seen)
            speculation->seen[f] = seen == NOTHING && value <= LARGEST_VALUE ? value : USELESS;
    }
}

bool ab_speculation_is_promising(const ab_speculation *speculation, const ab_host *host)
{
    if (speculation->build->is_over) {
        bool holds = speculation->entry != NULL;
        for (size_t g = 0; g < speculation->guard_count; g++)
            holds &= speculation->seen[speculation->guards[g].field] >= 0;
        return holds;
    }
    for (size_t f = 0; f < type_of(speculation, host)->field_count; f++)
        if (speculation->seen[f] != USELESS)
            return true;
    return false;
}
