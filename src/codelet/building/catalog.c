#include "codelet/catalog.h"

#include "base/error.h"
#include "base/table.h"
#include "codelet/building/package.h"
#include "codelet/mode_forms.h"
#include "codelet/types/names.h"
#include "codelet/types/registry.h"

#include <abele/binding.h>
#include <pthread.h>

/* A module that was added, and the one that it has been linked into, if any. */
typedef struct member {
    ab_module *module;
    ab_digest digest;
    ab_module *linked; /* forgotten when another is added, as that may define more */
} member;

struct ab_catalog {
    size_t workers;
    bool saturates;
    ab_arena arena;
    AB_ARRAY(member) members;
    AB_ARRAY(ab_module *) owned;
    AB_ARRAY(const ab_vertex_type *) found;
    ab_table mode_forms;  /* from a linked module and whether it traps, to an index of `owned` */
    ab_table spellings;   /* to indices of `found` */
    pthread_mutex_t lock; /* for linking, as two threads may compile one graph */
};

ab_catalog *ab_catalog_create(size_t workers)
{
    ab_catalog *catalog = AB_NEW(ab_catalog, 1);
    catalog->workers = workers;
    pthread_mutex_init(&catalog->lock, NULL);
    return catalog;
}

void ab_catalog_destroy(ab_catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->owned.count; i++)
        ab_module_release(catalog->owned.items[i]);
    pthread_mutex_destroy(&catalog->lock);
    ab_table_free(&catalog->spellings);
    ab_table_free(&catalog->mode_forms);
    ab_arena_free(&catalog->arena);
    free(catalog);
}

bool ab_catalog_saturate(ab_catalog *catalog)
{
    catalog->saturates |= catalog->members.count == 0;
    return catalog->saturates;
}

bool ab_catalog_saturates(const ab_catalog *catalog)
{
    return catalog->saturates;
}

static const ab_codelet_type *first_definition(const ab_catalog *catalog, const char *name)
{
    const ab_codelet_type *type = NULL;
    for (size_t i = 0; i < catalog->members.count && !type; i++)
        type = ab_types_find(&catalog->members.items[i].module->linked.types, name);
    return type;
}

static const char *source_name(const ab_codelet_type *type)
{
    return type->public.module->sources.items[type->source].name;
}

/* ---- Adding ---- */

static void warn_of_redefinitions(const ab_catalog *catalog, const ab_module *module)
{
    for (size_t i = 0; i < module->linked.types.count; i++) {
        const ab_codelet_type *type = &module->linked.types.items[i],
                              *first = first_definition(catalog, type->public.name);
        if (first && first->problem_code == ABELE_OK)
            abele_warn_once("vertex type '%s' of '%s' is ignored, as one of that name was added from '%s'",
                            type->public.name, source_name(type), source_name(first));
    }
}

/* Takes over the reference. */
static void add_module(ab_catalog *catalog, ab_module *module)
{
    const member added = {.module = module, .digest = ab_module_digest(module)};
    for (size_t i = 0; i < catalog->members.count; i++)
        if (ab_digest_equal(catalog->members.items[i].digest, added.digest)) {
            ab_module_release(module);
            return;
        }
    warn_of_redefinitions(catalog, module);
    for (size_t i = 0; i < catalog->members.count; i++)
        catalog->members.items[i].linked = NULL;
    AB_APPEND(&catalog->arena, &catalog->members, added);
    AB_APPEND(&catalog->arena, &catalog->owned, module);
}

/* Adds all of them or none. */
static bool add_all(ab_catalog *catalog, const char *flags, size_t count, const char *const *paths,
                    const char *text)
{
    ab_arena arena = {0};
    ab_words words = {0};
    ab_words_split(&arena, &words, flags, " \t\r\n");
    ab_module **modules = AB_ARENA_NEW(&arena, ab_module *, count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *path = paths[i];
        modules[i] = ab_given(path) ? ab_module_open(path, text, words.count, words.items, catalog->workers,
                                                     catalog->saturates)
                                    : NULL;
        ok = modules[i] != NULL;
    }
    for (size_t i = 0; i < count; i++)
        if (ok)
            add_module(catalog, modules[i]);
        else
            ab_module_release(modules[i]);
    ab_arena_free(&arena);
    return ok;
}

bool ab_catalog_add_files(ab_catalog *catalog, const char *flags, size_t count, const char *const *paths)
{
    return (count == 0 || ab_given(paths)) && add_all(catalog, flags, count, paths, NULL);
}

bool ab_catalog_add_text(ab_catalog *catalog, const char *flags, const char *file_name, const char *text)
{
    return ab_given(file_name) && ab_given(text) && add_all(catalog, flags, 1, &file_name, text);
}

/* ---- Finding ---- */

const ab_vertex_type *ab_catalog_lookup(ab_catalog *catalog, const char *name)
{
    const size_t index = ab_table_get(&catalog->spellings, name, strlen(name));
    if (index != AB_ABSENT)
        return catalog->found.items[index];

    ab_arena arena = {0};
    const char *canonical = ab_canonical_name(&arena, name);
    const ab_codelet_type *defined = first_definition(catalog, canonical);
    const ab_vertex_type *type = defined ? &defined->public : ab_registry_newest(canonical);
    ab_arena_free(&arena);
    if (type) {
        *ab_table_slot(&catalog->spellings, name, strlen(name)) = catalog->found.count;
        AB_APPEND(&catalog->arena, &catalog->found, type);
    }
    return type;
}

static void report_unknown(const ab_catalog *catalog, const char *name)
{
    ab_suggestion suggestion = {.wanted = name};
    size_t defined = 0;
    for (size_t i = 0; i < catalog->members.count; i++)
        for (size_t j = 0; j < ab_module_type_count(catalog->members.items[i].module); j++, defined++)
            ab_suggestion_offer(&suggestion, ab_module_type(catalog->members.items[i].module, j)->name);
    ab_registry_suggest(&suggestion);
    abele_error_raise(ABELE_ERROR_UNKNOWN_VERTEX, "unknown vertex type '%s'%s%s", name,
                      catalog->members.count == 0 ? " (no codelets have been added)"
                      : strchr(name, '<') ? " (a template needs an explicit instantiation in its codelet)"
                      : defined == 0      ? " (the codelets that have been added define no vertex types)"
                                          : "",
                      ab_suggestion_phrase(&suggestion).text);
}

static bool is_usable(const ab_codelet_type *type)
{
    return type->problem_code == ABELE_OK ||
           ab_fail(type->problem_code, "vertex type '%s' of '%s' cannot be used: %s", type->public.name,
                   source_name(type), type->problem);
}

const ab_vertex_type *ab_catalog_find(ab_catalog *catalog, const char *name)
{
    const ab_vertex_type *type = ab_catalog_lookup(catalog, name);
    if (!type) {
        report_unknown(catalog, name);
        return NULL;
    }
    const ab_codelet_type *defined = type->module ? (const ab_codelet_type *)type : NULL;
    return !defined || defined->problem_code == ABELE_ERROR_LINK || is_usable(defined) ? type : NULL;
}

/* ---- Linking ---- */

static size_t first_to_define(const ab_catalog *catalog, const char *symbol)
{
    for (size_t i = 0; i < catalog->members.count; i++)
        if (ab_words_have(&catalog->members.items[i].module->linked.symbols.defined, symbol))
            return i;
    return AB_ABSENT;
}

static void join(const ab_catalog *catalog, size_t *groups, size_t index, const ab_words *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        const size_t other = first_to_define(catalog, symbols->items[i]);
        const size_t from = other == AB_ABSENT ? groups[index] : groups[other], to = groups[index];
        for (size_t j = 0; j < catalog->members.count; j++)
            groups[j] = groups[j] == from ? to : groups[j];
    }
}

/* Links a member with all that it is tied to in either direction, so that they see the same globals. */
static bool link_group(ab_catalog *catalog, size_t index)
{
    const size_t count = catalog->members.count;
    member *members = catalog->members.items;
    size_t *groups = AB_ARENA_NEW(&catalog->arena, size_t, count), size = 0;
    for (size_t i = 0; i < count; i++)
        groups[i] = i;
    for (size_t i = 0; i < count; i++) {
        join(catalog, groups, i, &members[i].module->linked.symbols.undefined);
        join(catalog, groups, i, &members[i].module->linked.symbols.shared);
    }
    for (size_t i = 0; i < count; i++)
        size += groups[i] == groups[index];

    ab_module *linked = members[index].module;
    if (size > 1) {
        linked = ab_module_create(catalog->workers);
        linked->saturates = catalog->saturates;
        for (size_t i = 0; i < count; i++)
            if (groups[i] == groups[index])
                ab_module_add_sources(linked, members[i].module);
        if (!ab_module_build(linked, (ab_build_mode){0}))
            return false;
        AB_APPEND(&catalog->arena, &catalog->owned, linked);
    }
    for (size_t i = 0; i < count; i++)
        if (groups[i] == groups[index])
            members[i].linked = linked;
    return true;
}

static const ab_vertex_type *link_type(ab_catalog *catalog, const ab_vertex_type *type)
{
    size_t index = 0;
    while (index < catalog->members.count && catalog->members.items[index].module != type->module)
        index++;
    if (index == catalog->members.count)
        return type; /* it is registered, or linked already */
    const member *owner = &catalog->members.items[index];
    ab_codelet_type judged = *ab_types_find(&owner->module->linked.types, type->name);
    for (size_t i = 0; i < catalog->members.count && judged.problem_code == ABELE_OK; i++) {
        ab_refuse_stand_in(&judged, catalog->members.items[i].module->linked.assembly);
        if (!is_usable(&judged))
            return NULL;
    }
    if (!owner->linked && !link_group(catalog, index))
        return NULL;

    const ab_codelet_type *ready = owner->linked == type->module
                                       ? (const ab_codelet_type *)type
                                       : ab_types_find(&owner->linked->linked.types, type->name);
    if (!ready || (ready->problem_code == ABELE_OK && !ab_same_layout(type, &ready->public)))
        return ab_fail(
            ABELE_ERROR_LINK,
            "vertex type '%s' changes when it is compiled again for linking; build its .gp file again",
            type->name);
    return is_usable(ready) ? &ready->public : NULL;
}

bool ab_catalog_link(ab_catalog *catalog, size_t count, const ab_vertex_type **types)
{
    pthread_mutex_lock(&catalog->lock);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = link_type(catalog, types[i]) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        types[i] = link_type(catalog, types[i]);
    pthread_mutex_unlock(&catalog->lock);
    return ok;
}

/* ---- Forms that obey the floating-point mode ---- */

static const ab_module *build_mode_forms(ab_catalog *catalog, const ab_module *module, bool traps)
{
    const uintptr_t key[] = {(uintptr_t)module, traps};
    size_t *index = ab_table_slot(&catalog->mode_forms, key, sizeof key);
    if (*index != AB_ABSENT)
        return catalog->owned.items[*index];
    ab_module *built = ab_module_create(catalog->workers);
    built->saturates = catalog->saturates;
    ab_module_add_sources(built, module);
    for (size_t s = 0; s < built->sources.count; s++) {
        ab_words *given = &built->sources.items[s].options.macros, macros = {0};
        ab_words_add_array(&built->arena, &macros, given->count, given->items);
        ab_words_add_array(&built->arena, &macros, traps ? 2 : 1,
                           (const char *[]){AB_ROUNDING_FLAG, AB_TRAPPING_FLAG});
        *given = macros;
    }
    if (!ab_module_build(built, (ab_build_mode){0}))
        return NULL;
    *index = catalog->owned.count;
    AB_APPEND(&catalog->arena, &catalog->owned, built);
    return built;
}

const ab_vertex_type *ab_catalog_mode_form(ab_catalog *catalog, const ab_vertex_type *type, bool traps)
{
    const char *name = type->name;
    const size_t field_count = type->field_count + AB_MODE_FIELDS;
    pthread_mutex_lock(&catalog->lock);
    const ab_vertex_type *linked = link_type(catalog, type);
    const ab_module *built = linked ? build_mode_forms(catalog, linked->module, traps) : NULL;
    pthread_mutex_unlock(&catalog->lock);
    const ab_codelet_type *form = built ? ab_types_find(&built->linked.types, name) : NULL;
    if (form && is_usable(form) && form->public.field_count == field_count)
        return &form->public;
    abele_error_raise(ABELE_ERROR_CODELET, "its fields have changed; build its .gp file again");
    ab_error_prefix("vertex type '%s', compiled again to obey the floating-point mode", name);
    return NULL;
}
