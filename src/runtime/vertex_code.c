#include "runtime/vertex_code.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/table.h"
#include "codelet/library.h"
#include "codelet/types/layout.h"
#include "runtime/crash.h"
#include "runtime/pool.h"

#include <abele/binding.h>
#include <string.h>

typedef struct lane {
    ab_library *library;
    char *globals;
    void *initial;
    size_t owner; /* the tile, counted over all replicas, whose globals are in place; or AB_ABSENT */
} lane;

typedef struct loaded_module {
    const ab_module *module;
    size_t lane_count;
    lane *lanes;
    size_t bytes; /* of the globals; 0 if no vertex reaches any */
    char *saved;  /* each tile's, while another's are in place */
    bool *is_saved;
} loaded_module;

typedef struct loaded_type {
    const ab_vertex_type *description;
    loaded_module *module;
    bool (*compute)(void *vertex);
    atomic_bool returned_false;
    bool is_reported;
} loaded_type;

struct ab_vertex_code {
    const abele_executable *executable;
    ab_library_loader loader;
    bool false_is_error;
    uint32_t workers;
    ab_pool *worker_pool; /* for MultiVertex workers that run at the same time, or NULL */
    atomic_bool any_returned_false;
    size_t module_count;
    loaded_module *modules;
    loaded_type types[];
};

static bool find_registered(loaded_type *type)
{
    const ab_vertex_type *wanted = type->description,
                         *found = ab_registry_find(wanted->name, wanted->version);
    if (found && (!ab_same_layout(wanted, found) || wanted->traits != found->traits))
        return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX,
                       "vertex type %s, version %u, is registered with other fields than it was compiled "
                       "with; compile the graph again",
                       wanted->name, wanted->version);
    type->compute = found ? found->compute : NULL;
    return found != NULL;
}

static size_t all_tiles(const ab_vertex_code *code)
{
    return code->executable->target.values[ABELE_TARGET_TILES];
}

static bool load_module(ab_vertex_code *code, loaded_module *loaded, ab_module *module, size_t lanes)
{
    const ab_vertex_type *with_globals = NULL;
    for (size_t t = 0; t < code->executable->vertex_types.count; t++) {
        const ab_vertex_type *type = &code->executable->vertex_types.items[t];
        if (type->module == module && type->traits & AB_TRAIT_GLOBALS)
            with_globals = type;
    }
    *loaded = (loaded_module){.module = module, .lane_count = with_globals ? lanes : 1};
    loaded->lanes = AB_NEW(lane, loaded->lane_count);
    for (lane *at = loaded->lanes; at < loaded->lanes + loaded->lane_count; at++) {
        at->owner = AB_ABSENT;
        at->library = code->loader.load(code->loader.context, module);
        if (!at->library)
            return false;
        if (with_globals) {
            at->globals = ab_library_globals(at->library, &loaded->bytes);
            at->initial = ab_duplicate(at->globals, loaded->bytes);
        }
    }
    if (!loaded->bytes)
        return true;
    loaded->is_saved = AB_NEW(bool, all_tiles(code));
    loaded->saved =
        ab_pages_reserve(loaded->bytes * all_tiles(code), AB_PAGES_SPARSE, "each tile's codelet globals");
    return loaded->saved != NULL;
}

static bool load_type(ab_vertex_code *code, loaded_type *type, size_t lanes)
{
    ab_module *module = type->description->module;
    if (!module)
        return find_registered(type);
    for (type->module = code->modules; type->module < code->modules + code->module_count; type->module++)
        if (type->module->module == module)
            return true;
    code->module_count++;
    return load_module(code, type->module, module, lanes);
}

static ab_library *load_as_built(void *context, ab_module *module)
{
    (void)context;
    return ab_library_load(module);
}

ab_vertex_code *ab_vertex_code_load(const abele_executable *executable, const ab_backend_options *options,
                                    size_t lanes)
{
    return ab_vertex_code_load_with(executable, options, lanes, (ab_library_loader){load_as_built, NULL});
}

ab_vertex_code *ab_vertex_code_load_with(const abele_executable *executable,
                                         const ab_backend_options *options, size_t lanes,
                                         ab_library_loader loader)
{
    const size_t count = executable->vertex_types.count;
    ab_vertex_code *code = ab_alloc(1, sizeof *code + count * sizeof(loaded_type));
    code->executable = executable;
    code->loader = loader;
    code->false_is_error = options->false_is_error;
    code->workers = (uint32_t)executable->target.values[ABELE_TARGET_WORKERS];
    code->modules = AB_NEW(loaded_module, count);

    bool is_loaded = true;
    for (size_t t = 0; t < count && is_loaded; t++) {
        code->types[t].description = &executable->vertex_types.items[t];
        is_loaded = load_type(code, &code->types[t], lanes);
        if (is_loaded && options->threaded_workers && code->types[t].description->traits & AB_TRAIT_MULTI &&
            !code->worker_pool) {
            code->worker_pool = ab_pool_create(code->workers);
            is_loaded = code->worker_pool != NULL;
        }
    }
    if (is_loaded)
        return code;
    ab_vertex_code_unload(code);
    return NULL;
}

void ab_vertex_code_unload(ab_vertex_code *code)
{
    if (!code)
        return;
    ab_pool_destroy(code->worker_pool);
    for (loaded_module *module = code->modules; module < code->modules + code->module_count; module++) {
        for (size_t l = 0; l < module->lane_count; l++) {
            ab_library_unload(module->lanes[l].library);
            free(module->lanes[l].initial);
        }
        ab_pages_release(module->saved, module->bytes * all_tiles(code));
        free(module->is_saved);
        free(module->lanes);
    }
    free(code->modules);
    free(code);
}

void ab_vertex_code_reset(ab_vertex_code *code)
{
    for (loaded_module *module = code->modules; module < code->modules + code->module_count; module++) {
        for (size_t l = 0; l < module->lane_count; l++)
            module->lanes[l].owner = AB_ABSENT;
        if (module->bytes)
            memset(module->is_saved, 0, all_tiles(code));
    }
}

static bool has_threaded_workers(const ab_vertex_code *code, size_t type)
{
    return code->worker_pool && code->types[type].description->traits & AB_TRAIT_MULTI;
}

bool ab_vertex_code_is_serial(const ab_vertex_code *code, size_t type)
{
    return has_threaded_workers(code, type) || code->types[type].description->traits & AB_TRAIT_IN_ORDER;
}

ab_vertex_entry *ab_vertex_code_plain_entry(const ab_vertex_code *code, size_t type)
{
    const loaded_type *loaded = &code->types[type];
    if (!loaded->module || loaded->description->traits & AB_TRAIT_GLOBALS || has_threaded_workers(code, type))
        return NULL;
    return ab_library_entry(loaded->module->lanes->library, loaded->description->index);
}

static void swap_in(loaded_module *module, lane *at, size_t tile)
{
    if (at->owner == tile)
        return;
    if (at->owner != AB_ABSENT) {
        memcpy(module->saved + at->owner * module->bytes, at->globals, module->bytes);
        module->is_saved[at->owner] = true;
    }
    memcpy(at->globals, module->is_saved[tile] ? module->saved + tile * module->bytes : at->initial,
           module->bytes);
    at->owner = tile;
}

typedef struct team {
    ab_vertex_entry *entry;
    void *object;
    const abele_executable *executable;
    size_t replica;
    uint32_t workers;
    atomic_uint next_worker;
    atomic_size_t failures;
} team;

/* A worker that waits for another holds its thread, and there are threads enough for all of them. */
static void run_workers(void *context, size_t thread)
{
    (void)thread;
    team *self = context;
    ab_running_begin_vertices(self->executable, self->replica);
    for (uint32_t worker = self->next_worker++; worker < self->workers; worker = self->next_worker++)
        self->failures += self->entry(&self->object, 1, worker, worker + 1, &ab_running.vertex);
    ab_running_end_vertices();
}

/* The entry point for a vertex, with its tile's globals in place. */
static ab_vertex_entry *ready_entry(ab_vertex_code *code, size_t type, const void *object, size_t replica)
{
    const loaded_type *loaded = &code->types[type];
    lane *at = loaded->module->lanes;
    if (loaded->description->traits & AB_TRAIT_GLOBALS && loaded->module->bytes) {
        const uint32_t tile = ((const ab_vertex_header *)object)[-1].tile;
        at += tile % loaded->module->lane_count;
        swap_in(loaded->module, at, replica * ab_executable_tiles(code->executable) + tile);
    }
    return ab_library_entry(at->library, loaded->description->index);
}

static bool run_one(ab_vertex_code *code, size_t type, void *object, size_t replica)
{
    team all = {.entry = ready_entry(code, type, object, replica),
                .object = object,
                .executable = code->executable,
                .replica = replica,
                .workers = code->workers};
    if (!has_threaded_workers(code, type))
        return all.entry(&object, 1, 0, code->workers, &ab_running.vertex) == 0;
    ab_pool_share(code->worker_pool, run_workers, &all);
    return all.failures == 0;
}

void ab_vertex_code_run(ab_vertex_code *code, size_t type, void *const *objects, size_t count, size_t replica)
{
    bool (*compute)(void *) = code->types[type].compute;
    bool all_true = true;
    ab_running_begin_vertices(code->executable, replica);
    for (size_t v = 0; v < count; v++) {
        ab_running.vertex = (const ab_vertex_header *)objects[v] - 1;
        all_true &= compute ? compute(objects[v]) : run_one(code, type, objects[v], replica);
    }
    ab_running_end_vertices();
    if (!all_true)
        ab_vertex_code_note_false(code, type);
}

void ab_vertex_code_run_worker(ab_vertex_code *code, size_t type, void *object, size_t replica,
                               uint32_t worker)
{
    ab_running_begin_vertices(code->executable, replica);
    if (ready_entry(code, type, object, replica)(&object, 1, worker, worker + 1, &ab_running.vertex) != 0)
        ab_vertex_code_note_false(code, type);
    ab_running_end_vertices();
}

void ab_vertex_code_note_false(ab_vertex_code *code, size_t type)
{
    /* Some programs return false from every vertex, and storing each time would bounce the line between
     * cores. */
    if (atomic_load_explicit(&code->types[type].returned_false, memory_order_relaxed))
        return;
    code->types[type].returned_false = true;
    code->any_returned_false = true;
}

bool ab_vertex_code_check(ab_vertex_code *code)
{
    if (!atomic_load_explicit(&code->any_returned_false, memory_order_relaxed))
        return true;
    code->any_returned_false = false;
    bool is_ok = true;
    for (loaded_type *type = code->types; type < code->types + code->executable->vertex_types.count; type++) {
        if (!type->returned_false || type->is_reported)
            continue;
        if (code->false_is_error) {
            type->returned_false = false;
            is_ok =
                ab_fail(ABELE_ERROR_RUNTIME, "a vertex of type %s returned false", type->description->name);
        } else {
            type->is_reported = true;
            abele_warn_once("a vertex of type %s returned false; the run goes on (the option "
                            "abele.falseIsError stops it)",
                            type->description->name);
        }
    }
    return is_ok;
}
