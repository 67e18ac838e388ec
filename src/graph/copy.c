/* A copy takes FP8 metadata along with the elements.
 *
 * Elements with different metadata cannot share a variable. Whether they do differ is known at run time. */
#include "graph/copy.h"

#include "base/error.h"
#include "graph/metadata.h"
#include "graph/program.h"

#include <abele/binding.h>
#include <abele/kernel.h>
#include <abele/quarter.h>

#include <string.h>

static bool plan_merge(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    if (call->operand_count != 2 || operands[0].type != ABELE_UINT8 || operands[1].type != ABELE_UINT8 ||
        operands[0].count == 0 || operands[1].count != 1)
        return ab_fail(ABELE_ERROR_ARGUMENT, "merging metadata takes some bytes and gives one");
    plan->chunks[0] = 1;
    plan->cycles = operands[0].count;
    return true;
}

/* The parameters are the name of what is written, for the message. */
static bool run_merge(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage, (void)chunk;
    const uint8_t *bytes = call->operands[0].data;
    for (size_t i = 1; i < call->operands[0].count; i++)
        if (bytes[i] != bytes[0])
            return ab_fail(ABELE_ERROR_RUNTIME,
                           "FP8 elements with the metadata 0x%02x and 0x%02x meet in '%.*s', which "
                           "has one for both; cast them to one format and scale first",
                           bytes[0], bytes[i], (int)AB_MIN(call->parameter_bytes, 200),
                           call->parameter_bytes ? (const char *)call->parameters : "");
    *(uint8_t *)call->operands[1].data = bytes[0];
    return true;
}

static const abele_kernel merge_kernel = {.struct_size = sizeof(abele_kernel),
                                          .name = "abele.merge_metadata",
                                          .plan = plan_merge,
                                          .run = run_merge};

__attribute__((constructor)) static void register_merge(void)
{
    abele_kernel_register(&merge_kernel);
}

/* One byte of metadata that a copy writes. Many variables may share it. */
typedef struct target {
    const abele_tensor *byte;
    AB_ARRAY(const abele_tensor *) sources;
} target;

typedef struct pairing {
    const ab_view_space *space;
    AB_ARRAY(target) targets;
    ab_table by_address, pairs;
    size_t current; /* the target of the blocks that are being visited */
} pairing;

static void end_pairing(pairing *self)
{
    for (size_t t = 0; t < self->targets.count; t++)
        free(self->targets.items[t].sources.items);
    free(self->targets.items);
    ab_table_free(&self->by_address);
    ab_table_free(&self->pairs);
}

static bool note_element(void *element, const ab_block *block)
{
    int64_t *address = element;
    address[0] = block->variable;
    address[1] = block->offset;
    return true;
}

static void choose_target(pairing *self, const abele_tensor *byte)
{
    int64_t address[2];
    ab_tensor_each_block(byte, note_element, address);
    size_t *slot = ab_table_slot(&self->by_address, address, sizeof address);
    if (*slot == AB_ABSENT) {
        *slot = self->targets.count;
        AB_PUSH(&self->targets, (target){.byte = byte});
    }
    self->current = *slot;
}

static bool add_source(void *context, const ab_block *block)
{
    pairing *self = context;
    const abele_tensor *source = *ab_metadata_of(self->space, block->variable);
    if (!source)
        return true;
    int64_t pair[3] = {[2] = (int64_t)self->current};
    ab_tensor_each_block(source, note_element, pair);
    size_t *slot = ab_table_slot(&self->pairs, pair, sizeof pair);
    target *to = &self->targets.items[self->current];
    if (*slot == AB_ABSENT &&
        (to->sources.count == 0 || !ab_metadata_always_agree(source, to->sources.items[0])))
        AB_PUSH(&to->sources, abele_tensor_flatten(source));
    *slot = 0;
    return true;
}

static void find_pairs(pairing *self, const abele_tensor *from, const abele_tensor *to)
{
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(to, &arena);
    for (const ab_block *block = view.blocks; block != view.blocks + view.block_count; block++) {
        const abele_tensor *byte = *ab_metadata_of(to->space, block->variable);
        if (!byte)
            continue;
        const size_t known = self->targets.count;
        choose_target(self, byte);
        const ab_nest places = ab_nest_of_places(block);
        if (from->count == to->count)
            ab_tensor_resolve(from, &places, add_source, self);
        else if (self->current == known)
            ab_tensor_each_block(from, add_source, self);
    }
    ab_arena_free(&arena);
}

static abele_program *merge(const target *self, const char *name)
{
    const abele_operand operands[] = {
        {ab_tensor_concat(0, self->sources.count, self->sources.items), ABELE_OPERAND_READ},
        {self->byte, ABELE_OPERAND_WRITE}};
    return abele_program_kernel(merge_kernel.name, 2, operands, name, strlen(name));
}

bool ab_set_require_metadata(abele_compute_set *set, const char *user, const abele_tensor *byte,
                             const abele_tensor *tensor)
{
    pairing pairs = {.space = byte->space};
    choose_target(&pairs, byte);
    target *all = pairs.targets.items;
    AB_PUSH(&all->sources, abele_tensor_flatten(byte));
    ab_tensor_each_block(tensor, add_source, &pairs);
    bool ok = true;
    if (all->sources.count > 1) {
        all->byte =
            abele_graph_clone(set->graph, abele_tensor_name(byte), ABELE_UINT8, byte, ABELE_CLONE_DEFAULT);
        ok = all->byte && abele_compute_set_add_steps(set, merge(all, user));
    }
    end_pairing(&pairs);
    return ok;
}

abele_program *abele_program_copy_metadata(abele_program *program, const abele_tensor *from,
                                           const abele_tensor *to)
{
    if (!ab_given(program) || !ab_given(from) || !ab_graph_owns("copy", from->space->graph, to))
        return ab_program_discard(program);
    if (to->type != ABELE_QUARTER || to->count == 0 || !abele_tensor_metadata(from))
        return program;
    if (!ab_tensor_pieces_fit("copy", to))
        return ab_program_discard(program);

    pairing pairs = {.space = to->space};
    find_pairs(&pairs, from, to);
    AB_ARRAY(const abele_tensor *) sources = {0}, targets = {0};
    for (size_t t = 0; t < pairs.targets.count && program; t++) {
        const target *one = &pairs.targets.items[t];
        if (one->sources.count == 0 ||
            (one->sources.count == 1 && ab_metadata_always_agree(one->sources.items[0], one->byte)))
            continue;
        if (abele_tensor_has_constants(one->byte)) {
            abele_error_raise(
                ABELE_ERROR_WRITE_CONFLICT,
                "a copy from %s also writes the metadata of %s, which is a constant; make that a "
                "variable, or reinterpret both as unsigned char to copy the bytes alone",
                ab_tensor_phrase(from).text, ab_tensor_phrase(to).text);
            program = ab_program_discard(program);
        } else if (one->sources.count > 1) {
            /* Into a temporary, so that every source is read before any target is written. */
            abele_graph *graph = to->space->graph;
            target merged = *one;
            merged.byte = abele_graph_clone(graph, abele_tensor_name(one->byte), ABELE_UINT8, one->byte,
                                            ABELE_CLONE_DEFAULT);
            program = abele_program_append(
                program, merged.byte ? merge(&merged, abele_tensor_name(merged.byte)) : NULL);
            AB_PUSH(&sources, abele_tensor_flatten(merged.byte));
        } else {
            AB_PUSH(&sources, one->sources.items[0]);
        }
        AB_PUSH(&targets, abele_tensor_flatten(one->byte));
    }
    if (program && targets.count)
        program = abele_program_append(
            program, ab_program_copy_elements(ab_tensor_concat(0, sources.count, sources.items),
                                              ab_tensor_concat(0, targets.count, targets.items)));
    end_pairing(&pairs);
    free(sources.items);
    free(targets.items);
    return program;
}

abele_program *abele_program_copy(const abele_tensor *from, const abele_tensor *to)
{
    abele_program *copy = ab_program_copy_elements(from, to);
    return copy ? abele_program_copy_metadata(copy, from, to) : NULL;
}
