/* Verdicts on gangs and their entry points, from abele-ir by way of the cache. */
#include "base/error.h"
#include "base/text.h"
#include "codelet/building/build.h"
#include "codelet/building/gang_entry.h"
#include "codelet/loading/generated.h"
#include "codelet/loading/loader.h"
#include "codelet/toolchain/programs.h"

unsigned ab_gang_width(void)
{
    return ab_cpu_has_level(4) ? 16 : ab_cpu_has_level(3) ? 8 : 4;
}

/* Why no gang of a type can run, or NULL. `type` is as it was built for this machine. */
static const char *type_fault(const ab_module *built, const ab_vertex_type *wanted,
                              const ab_codelet_type *type)
{
    static const struct {
        unsigned trait;
        const char *fault;
    } faults[] = {{AB_TRAIT_IN_ORDER, "it prints, or has other effects outside the graph"},
                  {AB_TRAIT_GLOBALS, "it uses global variables, of which each tile has its own"},
                  {AB_TRAIT_RANDOM, "it draws random numbers"},
                  {AB_TRAIT_WAITS, "its workers may wait for each other"}};
    if (!type || type->problem_code != ABELE_OK || !ab_same_layout(wanted, &type->public))
        return "it cannot run on this machine";
    for (size_t i = 0; i < AB_COUNT_OF(faults); i++)
        if (type->public.traits & faults[i].trait)
            return faults[i].fault;
    if (type->uses_context)
        return "it asks for its tile, or uses the tile's accumulators";
    return ab_module_is_unoptimised(built) ? "it is built with -O0, for a debugger" : NULL;
}

static const char *shape_fault(ab_arena *arena, const ab_vertex_type *type, const ab_gang_shape *shape)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_gang_field *field = &shape->fields[f];
        const bool is_written = type->writes ? type->writes[f] : ab_type_may_write(type, f);
        if ((field->storage == AB_STORAGE_SHARED || field->has_value) && is_written &&
            !ab_field_is_inline(&type->fields[f]))
            return ab_arena_format(arena, "it writes '%s', which the lanes would share",
                                   type->fields[f].name);
    }
    return NULL;
}

typedef struct request {
    ab_arena *arena;
    ab_module *built;
    ab_ir_task task;
    ab_words entries;             /* NULL for each shape that was refused without asking abele-ir */
    const ab_vertex_type **types; /* NULL for each that was so whatever the shape */
} request;

/* Returns the source of the entry points. */
static const char *describe(request *self, const ab_module *module, size_t count, const ab_gang_shape *shapes)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs("#include <abele_codelet/entry.h>\n#include <abele_codelet/wide_maths.h>\n", out);
    self->types = AB_ARENA_NEW(self->arena, const ab_vertex_type *, count);
    for (size_t i = 0; i < count; i++) {
        const ab_vertex_type *wanted = ab_module_type(module, shapes[i].type_index);
        const ab_codelet_type *type = ab_types_find(&self->built->linked.types, wanted->name);
        const char *symbol = ab_arena_format(self->arena, "abele_gang_%zu", i);
        ab_ir_gang gang = {.symbol = symbol, .refusal = type_fault(self->built, wanted, type)};
        if (!gang.refusal) {
            self->types[i] = wanted;
            gang.refusal = shape_fault(self->arena, &type->public, &shapes[i]);
        }
        if (!gang.refusal) {
            gang = ab_gang_entry_write(out, self->arena, type, self->built->workers, &shapes[i], symbol);
            ab_words_add(self->arena, &self->task.exports, symbol, gang.symbol);
        }
        AB_APPEND(self->arena, &self->entries, gang.refusal ? NULL : symbol);
        AB_APPEND(self->arena, &self->task.gangs, gang);
    }
    return ab_arena_adopt(self->arena, ab_text_close(&text));
}

static ab_gang_verdict verdict_of(ab_arena *arena, const ab_vertex_type *type, const ab_gang_shape *shape,
                                  const ab_ir_gang *gang)
{
    bool *changes = type ? AB_ARENA_NEW(arena, bool, type->field_count) : NULL;
    const char *refusal = gang->refusal ? ab_arena_strdup(arena, gang->refusal) : NULL;
    for (size_t i = 0; type && i < gang->changed_state.count; i++) {
        const size_t f = gang->changed_state.items[i];
        changes[f] = true;
        if (!refusal && shape->fields[f].state.spread != AB_SPREAD_PER_LANE)
            refusal =
                ab_arena_format(arena, "it changes '%s', which the lanes would share", type->fields[f].name);
    }
    return (ab_gang_verdict){.refusal = refusal,
                             .changes_state = changes,
                             .plain_cycles = (double)gang->plain_cycles,
                             .gang_cycles = (double)gang->gang_cycles,
                             .gathers = gang->gathers};
}

/* Makes machine code too if `library` is not NULL. */
static bool ask(ab_module *module, size_t count, const ab_gang_shape *shapes, ab_arena *arena,
                ab_gang_verdict *verdicts, ab_library **library)
{
    ab_arena scratch = {0};
    request self = {.arena = &scratch,
                    .built = ab_module_for_here(module),
                    .task.output = library ? AB_IR_OBJECT : AB_IR_NOTHING};
    const char *source = self.built ? describe(&self, module, count, shapes) : NULL;
    bool ok =
        source && (self.task.exports.count == 0 || ab_generate(&scratch, source, self.built, &self.task));
    for (size_t i = 0; ok && i < count; i++)
        verdicts[i] = verdict_of(arena, self.types[i], &shapes[i], &self.task.gangs.items[i]);
    if (ok && library)
        ok = (*library = ab_library_open(self.task.code, &self.entries)) != NULL;
    ab_module_release(self.built);
    ab_arena_free(&scratch);
    return ok;
}

bool ab_gang_assess(ab_module *module, size_t count, const ab_gang_shape *shapes, ab_arena *arena,
                    ab_gang_verdict *verdicts)
{
    return ask(module, count, shapes, arena, verdicts, NULL);
}

ab_library *ab_library_widen(ab_module *module, size_t count, const ab_gang_shape *shapes, ab_arena *arena,
                             ab_gang_verdict *verdicts)
{
    ab_library *library = NULL;
    ask(module, count, shapes, arena, verdicts, &library);
    return library;
}
