#include "cluster/registered.h"

#include "base/error.h"
#include "base/table.h"
#include "cluster/box_kernel.h"
#include "cluster/whereabouts.h"
#include "executable/kernel_registry.h"

#include <abele/codelet.h>
#include <string.h>

/* Takes the error of a search that found nothing. */
static bool is_missing(const void *found)
{
    if (!found)
        abele_error_take(NULL);
    return !found;
}

static bool archive_type(ab_archive *archive, const ab_vertex_type *type)
{
    const ab_vertex_type *known = ab_registry_find(type->name, type->version);
    if (!archive->reading)
        return known && ab_whereabouts_write(archive, type->name, (void *)known->compute);
    const bool is_wanted = is_missing(known);
    void *compute = NULL;
    return ab_whereabouts_read(archive, type->name, is_wanted ? &compute : NULL) &&
           (!is_wanted ||
            abele_vertex_type_register(&(abele_vertex_type){
                sizeof(abele_vertex_type), type->name, type->version, type->size, type->field_count,
                type->fields, (bool (*)(void *))compute, type->traits & AB_TRAIT_IN_ORDER}));
}

static bool archive_kernel(ab_archive *archive, const char *name, uint32_t version)
{
    const abele_kernel *known = ab_kernel_find(name, version);
    if (!archive->reading)
        return known && ab_whereabouts_write(archive, name, (void *)known->plan) &&
               ab_whereabouts_write(archive, name, (void *)known->run) &&
               ab_whereabouts_write(archive, name, (void *)known->run_box) &&
               ab_whereabouts_write(archive, name, (void *)known->touch);
    const bool is_wanted = is_missing(known);
    void *found[4] = {0};
    for (size_t f = 0; f < AB_COUNT_OF(found); f++)
        if (!ab_whereabouts_read(archive, name, is_wanted ? &found[f] : NULL))
            return false;
    abele_kernel kernel = {sizeof kernel, name, .version = version};
    kernel.plan = (__typeof__(kernel.plan))found[0];
    kernel.run = (__typeof__(kernel.run))found[1];
    kernel.run_box = (__typeof__(kernel.run_box))found[2];
    kernel.touch = (__typeof__(kernel.touch))found[3];
    return !is_wanted || abele_kernel_register(&kernel);
}

bool ab_registered_archive(ab_archive *archive, const abele_executable *part)
{
    bool ok = true;
    for (size_t t = 0; t < part->vertex_types.count && ok; t++)
        ok = part->vertex_types.items[t].module || archive_type(archive, &part->vertex_types.items[t]);
    ab_table done = {0}; /* from a name to the latest version */
    for (size_t s = 0; s < part->steps.count && ok; s++) {
        uint32_t version;
        const char *name = part->steps.items[s].kind == AB_STEP_KERNEL
                               ? ab_inner_kernel(part->steps.items[s].kernel, &version)
                               : NULL;
        size_t *latest =
            name && !ab_kernel_is_built_in(name) ? ab_table_slot(&done, name, strlen(name)) : NULL;
        if (latest && *latest != version) {
            *latest = version;
            ok = archive_kernel(archive, name, version);
        }
    }
    ab_table_free(&done);
    return ok;
}
