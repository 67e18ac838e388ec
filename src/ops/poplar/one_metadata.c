/* Poplar speaks of the one metadata of an FP8 tensor, whereas each part of a concatenation has its own. */
#include "ops/common.h"

#include <abele/poplar.h>
#include <abele/quarter.h>
#include <string.h>

/* The metadata itself if the parts cannot differ, and otherwise a vector with that of each. */
static const abele_tensor *all_metadata(const abele_tensor *tensor)
{
    const abele_tensor *first = abele_tensor_metadata(tensor);
    const size_t count = abele_tensor_count(tensor);
    if (first && count == 0)
        return first;
    const abele_tensor *each[] = {abele_tensor_flatten(abele_tensor_metadata_of_each(tensor))};
    if (!each[0])
        return NULL;
    if (abele_tensor_equal(each[0], abele_tensor_broadcast(abele_tensor_flatten(first), 0, count)))
        return first;
    return ab_drop_aliases(1, each) ? each[0] : NULL;
}

const abele_tensor *abele_tensor_one_metadata(const abele_tensor *tensor)
{
    const abele_tensor *all = all_metadata(tensor);
    if (abele_tensor_count(all) > 1)
        return ab_fail(ABELE_ERROR_TYPE,
                       "%s joins parts with %zu separate FP8 metadata; ask one part for its own, or create "
                       "them all with the same metadata",
                       ab_operand_phrase(tensor).text, abele_tensor_count(all));
    return all;
}

static char *handle_of(const char *name)
{
    return ab_format("%s (metadata)", name);
}

bool abele_graph_add_host_metadata(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                   bool is_write)
{
    if (!ab_given(name) || !ab_given(tensor))
        return false;
    if (!abele_tensor_metadata(tensor))
        return true;
    const abele_tensor *all = all_metadata(tensor);
    if (is_write && all && abele_tensor_has_constants(all))
        return true;
    char *handle = handle_of(name);
    const bool ok = (is_write ? abele_graph_add_host_write : abele_graph_add_host_read)(graph, handle, all);
    free(handle);
    return ok;
}

bool abele_engine_write_metadata(abele_engine *engine, const char *name, uint8_t metadata)
{
    if (!ab_given(name))
        return false;
    char *handle = handle_of(name);
    const ptrdiff_t count = abele_engine_bytes(engine, handle, true);
    const size_t size = (size_t)AB_MAX(count, 1);
    uint8_t *bytes = memset(AB_NEW(uint8_t, size), metadata, size);
    const bool ok = count >= 0 && abele_engine_write(engine, handle, bytes, (size_t)count);
    free(bytes);
    free(handle);
    return ok;
}

bool abele_engine_read_metadata(abele_engine *engine, const char *name, uint8_t *metadata)
{
    if (!ab_given(name) || !ab_given(metadata))
        return false;
    char *handle = handle_of(name);
    const ptrdiff_t count = abele_engine_bytes(engine, handle, false);
    uint8_t *bytes = AB_NEW(uint8_t, (size_t)AB_MAX(count, 1));
    bool ok = count >= 0 && abele_engine_read(engine, handle, bytes, (size_t)count);
    for (ptrdiff_t i = 1; ok && i < count; i++)
        if (bytes[i] != bytes[0])
            ok = ab_fail(
                ABELE_ERROR_TYPE,
                "the tensor behind '%s' has the FP8 metadata 0x%02x in one part or replica and 0x%02x "
                "in another; read each by itself",
                name, bytes[0], bytes[i]);
    if (ok)
        *metadata = bytes[0];
    free(bytes);
    free(handle);
    return ok;
}
