/* The code has this outline:
 *
 *     S_lane(p0, p1, ...)          fill in a plain object from the parameters; compute; keep the state
 *     S(gangs, count, first, end)  for each gang, call S_lane with what its object holds
 *
 * S_lane is written for one vertex. A number that differs by lane reaches it as a pointer to an interleaved
 * array of one element, just as a scalar field does, and so do its presence and its count of failures. So the
 * widened function has the same parameters, and abele-ir need know nothing of objects. */
#include "codelet/building/gang_entry.h"

#include "base/text.h"
#include "codelet/analysis/ir_task.h"
#include "codelet/types/gang_object.h"

#include <inttypes.h>

typedef struct writer {
    ab_arena *arena;
    const ab_vertex_type *type;
    const ab_gang_shape *shape;
    ab_ir_gang gang;
    ab_text parameters, arguments;
    ab_text before, after; /* statements around compute() */
} writer;

/* Returns the new parameter's name. */
static ab_phrase pass(writer *self, const char *type, const char *argument, ab_ir_parameter parameter)
{
    const size_t number = self->gang.parameters.count;
    fprintf(self->parameters.file, "%s%s p%zu", number ? ", " : "", type, number);
    fprintf(self->arguments.file, "%s%s", number ? ", " : "", argument);
    AB_APPEND(self->arena, &self->gang.parameters, parameter);
    return ab_phrase_of("p%zu", number);
}

static ab_ir_parameter typically(int64_t value)
{
    return (ab_ir_parameter){.has_typical = true, .typical = value};
}

/* Returns the lane's own element of the array at `address`, as an lvalue. */
static ab_phrase pass_for_each_lane(writer *self, const char *address, size_t bytes,
                                    ab_ir_parameter parameter)
{
    parameter.granule = (unsigned)bytes;
    parameter.is_single = true;
    return ab_phrase_of("*(uint%zu_t *)%s", 8 * bytes,
                        pass(self, "void *__restrict", address, parameter).text);
}

static ab_phrase place(const char *object, size_t offset, size_t bytes)
{
    return ab_phrase_of("*(uint%zu_t *)(%s + %zu)", 8 * bytes, object, offset);
}

/* Costs do not depend on real numbers, and the cache should not. */
static ab_ir_parameter typical_of(const abele_field *field, const ab_gang_member *member)
{
    const bool is_real =
        field->type == ABELE_HALF || field->type == ABELE_FLOAT || field->type == ABELE_DOUBLE;
    const uint64_t bits = member->number.value;
    return ab_field_is_inline(field) && is_real
               ? (ab_ir_parameter){0}
               : typically(member->bytes == 4 ? (int32_t)bits : (int64_t)bits);
}

/* Returns the number's value. */
static ab_phrase write_number(writer *self, size_t index, const ab_gang_member *member)
{
    const abele_field *field = &self->type->fields[index];
    const ab_phrase local = place("local", member->offset, member->bytes);
    ab_phrase value = ab_phrase_of("%" PRIu64 "u", member->number.value);
    if (member->number.spread == AB_SPREAD_UNIFORM)
        value = pass(self, ab_phrase_of("uint%zu_t", 8 * member->bytes).text,
                     place("object", member->offset, member->bytes).text, typical_of(field, member));
    else if (member->number.spread == AB_SPREAD_PER_LANE)
        value = pass_for_each_lane(self, ab_phrase_of("object + %zu", member->lanes_offset).text,
                                   member->bytes, typical_of(field, member));
    if (!ab_field_is_inline(field)) {
        fprintf(self->before.file, "    %s = %s;\n", local.text, value.text);
        return local;
    }
    fprintf(self->before.file, "    const uint64_t before%zu = %s = %s;\n", index, local.text, value.text);
    fprintf(self->after.file, "    if (%s != before%zu) {\n        " AB_MARKS_CHANGE "(%zu);\n", local.text,
            index, index);
    if (member->number.spread == AB_SPREAD_PER_LANE)
        fprintf(self->after.file, "        %s = %s;\n", value.text, local.text);
    fputs("    }\n", self->after.file);
    return local;
}

/* Returns the parameter's name. */
static ab_phrase write_pointer(writer *self, size_t offset, const char *type, ab_ir_parameter parameter)
{
    const ab_phrase name = pass(self, type, ab_phrase_of("*(void **)(object + %zu)", offset).text, parameter);
    fprintf(self->before.file, "    *(void **)(local + %zu) = %s;\n", offset, name.text);
    return name;
}

static void write_data(writer *self, size_t index)
{
    const abele_field *field = &self->type->fields[index];
    const ab_gang_field *given = &self->shape->fields[index];
    const size_t bytes = abele_type_size(field->type);
    if (given->has_value)
        fprintf(self->before.file,
                "    static const uint%zu_t value%zu = %" PRIu64
                "u;\n    *(const void **)(local + %zu) = &value%zu;\n",
                8 * bytes, index, given->state.value, field->offset, index);
    else
        write_pointer(self, field->offset, self->shape->fields_are_disjoint ? "void *__restrict" : "void *",
                      (ab_ir_parameter){.granule = given->storage == AB_STORAGE_SHARED ? 0 : (unsigned)bytes,
                                        .is_single = field->form == ABELE_FORM_SCALAR});
}

static void write_field(writer *self, size_t index, const ab_gang_members *members)
{
    const abele_field *field = &self->type->fields[index];
    const ab_gang_field *given = &self->shape->fields[index];
    ab_phrase last = {""};
    for (size_t i = 0; i < members->count; i++)
        last = write_number(self, index, &members->items[i]);
    if (!ab_field_is_inline(field))
        write_data(self, index);
    if (field->form != ABELE_FORM_ROWS)
        return;
    const size_t offset = field->offset + offsetof(abele_rows_layout, table);
    if (!given->has_table) {
        fprintf(self->before.file, "    *(void **)(local + %zu) = 0;\n", offset);
        return;
    }
    const ab_phrase table = write_pointer(self, offset, "__attribute__((nonnull)) void *__restrict",
                                          typically((int64_t)given->row_size.value));
    if (!given->is_ragged)
        fprintf(self->before.file, "    " AB_MARKS_ROW_SIZE "(%s, %s);\n", table.text, last.text);
}

static void write_lane(FILE *out, writer *self, const char *call, size_t workers)
{
    const bool is_multi = self->type->traits & AB_TRAIT_MULTI;
    const ab_phrase first = pass(self, "uint32_t", "first", typically(0)),
                    end = pass(self, "uint32_t", "end", typically((int64_t)workers)),
                    failed = pass_for_each_lane(self, "failed", sizeof(uint32_t), (ab_ir_parameter){0});
    if (self->shape->may_lack_lanes) {
        const ab_phrase presence = ab_phrase_of("object + %zu", ab_gang_presence_offset(self->type));
        fprintf(self->before.file, "    if (!%s)\n        return;\n",
                pass_for_each_lane(self, presence.text, sizeof(uint32_t), typically(1)).text);
    }
    for (size_t f = 0, tail = 0; f < self->type->field_count; f++) {
        const ab_gang_members members = ab_gang_members_of(self->type, self->shape, f, &tail);
        write_field(self, f, &members);
    }
    fprintf(out,
            "bool %s(void *object, uint32_t worker);\n__attribute__((noinline)) void %s(%s)\n{\n"
            "    __attribute__((aligned(%zu))) char local[%zu];\n    uint32_t failures = 0;\n%s",
            call, self->gang.symbol, ab_arena_adopt(self->arena, ab_text_close(&self->parameters)),
            self->type->alignment, AB_MAX(self->type->size, 1),
            ab_arena_adopt(self->arena, ab_text_close(&self->before)));
    if (is_multi)
        fprintf(out, "    for (uint32_t worker = %s; worker < %s; worker++)\n    ", first.text, end.text);
    fprintf(out, "    failures += !%s(local, %s);\n%s    %s = failures;\n}\n", call,
            is_multi ? "worker" : "0", ab_arena_adopt(self->arena, ab_text_close(&self->after)), failed.text);
}

ab_ir_gang ab_gang_entry_write(FILE *out, ab_arena *arena, const ab_codelet_type *type, size_t workers,
                               const ab_gang_shape *shape, const char *symbol)
{
    writer self = {.arena = arena,
                   .type = &type->public,
                   .shape = shape,
                   .gang = {.symbol = ab_arena_format(arena, "%s_lane", symbol),
                            .width = shape->width,
                            .fields_are_disjoint = shape->fields_are_disjoint}};
    ab_text_open(&self.parameters);
    ab_text_open(&self.arguments);
    ab_text_open(&self.before);
    ab_text_open(&self.after);
    fprintf(out,
            "\n# 1 \"<abele>/%s\" 3\nvoid " AB_MARKS_CHANGE "(unsigned), " AB_MARKS_ROW_SIZE
            "(void *, uint32_t);\n",
            symbol);
    write_lane(out, &self, ab_type_symbol(arena, type, AB_SYMBOL_CALL), workers);
    fprintf(
        out,
        "abele_entry %s;\nsize_t %s(void *const *gangs, size_t count, uint32_t first, uint32_t end,\n"
        "    const abele_vertex_header *volatile *running)\n{\n    size_t failures = 0;\n"
        "    for (size_t i = 0; i < count; i++) {\n        char *object = gangs[i];\n"
        "        uint32_t failed[%u] = {0};\n        abele_note_running(running, object);\n        %s(%s);\n"
        "        failures += __builtin_reduce_add(*(uint32_t __attribute__((vector_size(%u))) *)failed);\n"
        "    }\n    return failures;\n}\n",
        symbol, symbol, shape->width, self.gang.symbol, ab_arena_adopt(arena, ab_text_close(&self.arguments)),
        4 * shape->width);
    return self.gang;
}
