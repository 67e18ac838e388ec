#include "cluster/registered.h"

#include "base/error.h"
#include "base/table.h"
#include "cluster/box_kernel.h"
#include "executable/kernel_registry.h"

#include <abele/codelet.h>
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#define ADVICE "give every machine the same files at the same paths, or use 'abele launch --all-ranks'"

typedef void function(void);

/* The file is "" for the program, and its size is 0 if there is no function. */
typedef struct location {
    const char *file;
    uint64_t file_bytes, offset;
} location;

static uint64_t size_of(const char *file)
{
    struct stat status;
    return stat(*file ? file : "/proc/self/exe", &status) == 0 ? (uint64_t)status.st_size : 0;
}

static void archive_location(ab_archive *archive, location *where)
{
    ab_archive_string(archive, &where->file);
    AB_ARCHIVE(archive, where->file_bytes, UINT64_MAX);
    AB_ARCHIVE(archive, where->offset, UINT64_MAX);
}

static bool write_function(ab_archive *archive, const char *name, function *address)
{
    Dl_info unused;
    const struct link_map *object = NULL;
    const bool is_found = address && dladdr1((void *)address, &unused, (void **)&object, RTLD_DL_LINKMAP);
    char *path = is_found && *object->l_name ? realpath(object->l_name, NULL) : NULL;
    location where = {.file = path ? path : ""};
    if (is_found && (path || !*object->l_name))
        where = (location){where.file, size_of(where.file), (uintptr_t)address - object->l_addr};
    archive_location(archive, &where);
    free(path);
    return !address || where.file_bytes ||
           ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                   "the code of '%s' is in no file that the other ranks could load; put it in the program or "
                   "in a "
                   "library, or use 'abele launch --all-ranks'",
                   name);
}

/* Reads a location, and unless `address` is NULL finds the function there. Libraries stay open. */
static bool read_function(ab_archive *archive, const char *name, function **address)
{
    location where = {0};
    archive_location(archive, &where);
    if (!address || !where.file_bytes)
        return true;
    const char *file = *where.file ? where.file : "the program";
    if (size_of(where.file) != where.file_bytes)
        return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                       "'%s' is in %s, which is missing or differs from rank 0's; " ADVICE, name, file);
    void *library = dlopen(*where.file ? where.file : NULL, RTLD_LAZY | RTLD_GLOBAL);
    const struct link_map *object;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &object) != 0)
        return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX, "'%s' is in %s, which does not load (%s); " ADVICE, name,
                       file, dlerror());
    *address = (function *)(object->l_addr + where.offset); /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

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
        return known && write_function(archive, type->name, (function *)known->compute);
    const bool is_wanted = is_missing(known);
    function *compute = NULL;
    return read_function(archive, type->name, is_wanted ? &compute : NULL) &&
           (!is_wanted ||
            abele_vertex_type_register(&(abele_vertex_type){
                sizeof(abele_vertex_type), type->name, type->version, type->size, type->field_count,
                type->fields, (bool (*)(void *))compute, type->traits & AB_TRAIT_IN_ORDER}));
}

static bool archive_kernel(ab_archive *archive, const char *name, uint32_t version)
{
    const abele_kernel *known = ab_kernel_find(name, version);
    if (!archive->reading)
        return known && write_function(archive, name, (function *)known->plan) &&
               write_function(archive, name, (function *)known->run) &&
               write_function(archive, name, (function *)known->run_box) &&
               write_function(archive, name, (function *)known->touch);
    const bool is_wanted = is_missing(known);
    function *found[4] = {0};
    for (size_t f = 0; f < AB_COUNT_OF(found); f++)
        if (!read_function(archive, name, is_wanted ? &found[f] : NULL))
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
