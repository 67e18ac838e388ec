#include "codelet/build.h"

#include "codelet/compiler.h"

ab_module *ab_module_create(size_t workers)
{
    ab_module *module = AB_NEW(ab_module, 1);
    atomic_init(&module->references, 1);
    module->workers = workers;
    return module;
}

ab_module *ab_module_retain(ab_module *module)
{
    if (module)
        atomic_fetch_add(&module->references, 1);
    return module;
}

void ab_module_release(ab_module *module)
{
    if (module && atomic_fetch_sub(&module->references, 1) == 1) {
        ab_arena_free(&module->arena);
        free(module);
    }
}

size_t ab_module_type_count(const ab_module *module)
{
    return module->linked.types.count;
}

const ab_vertex_type *ab_module_type(const ab_module *module, size_t index)
{
    return &module->linked.types.items[index].public;
}

void ab_module_adopt_types(ab_module *module)
{
    for (size_t i = 0; i < module->linked.types.count; i++) {
        module->linked.types.items[i].public.module = module;
        module->linked.types.items[i].public.index = i;
    }
}

static bool has_source(const ab_module *module, const ab_source *source)
{
    ab_digest wanted = {0};
    ab_source_digest(source, &wanted);
    for (size_t i = 0; i < module->sources.count; i++) {
        ab_digest digest = {0};
        ab_source_digest(&module->sources.items[i], &digest);
        if (ab_digest_equal(digest, wanted))
            return true;
    }
    return false;
}

void ab_module_add_sources(ab_module *module, const ab_module *other)
{
    for (size_t i = 0; i < other->sources.count; i++)
        if (!has_source(module, &other->sources.items[i]))
            AB_APPEND(&module->arena, &module->sources,
                      ab_source_copy(&module->arena, &other->sources.items[i]));
}

ab_digest ab_module_digest(const ab_module *module)
{
    ab_digest digest = {0};
    ab_digest_add(&digest, &module->workers, sizeof module->workers);
    for (size_t i = 0; i < module->sources.count; i++)
        ab_source_digest(&module->sources.items[i], &digest);
    return digest;
}

bool ab_module_is_c(const ab_module *module)
{
    for (size_t i = 0; i < module->sources.count; i++)
        if (!module->sources.items[i].is_c)
            return false;
    return true;
}

void ab_linked_archive(ab_archive *archive, void *entry)
{
    ab_linked *linked = entry;
    ab_digest_archive(archive, &linked->machine);
    AB_ARCHIVE(archive, linked->depends_on_workers, 1);
    AB_ARCHIVE_ARRAY(archive, linked->dialects.items, linked->dialects.count);
    for (size_t i = 0; i < linked->dialects.count; i++)
        AB_ARCHIVE(archive, linked->dialects.items[i], AB_ALL_DIALECTS);
    ab_types_archive(archive, &linked->types);
    for (size_t i = 0; i < linked->types.count; i++)
        ab_archive_require(archive, linked->types.items[i].source < linked->dialects.count,
                           "a vertex type has no source");
    ab_words_archive(archive, &linked->symbols.defined);
    ab_words_archive(archive, &linked->symbols.undefined);
    ab_words_archive(archive, &linked->symbols.shared);
    ab_bytes_archive(archive, &linked->shared_object);
}

static bool archive_contents(ab_archive *archive, ab_module *module)
{
    AB_ARCHIVE(archive, module->workers, UINT16_MAX);
    AB_ARCHIVE_ARRAY(archive, module->sources.items, module->sources.count);
    for (size_t i = 0; i < module->sources.count && !archive->fault; i++)
        ab_source_archive(archive, &module->sources.items[i]);
    ab_linked_archive(archive, &module->linked);
    return ab_archive_require(archive,
                              module->workers > 0 && module->linked.dialects.count == module->sources.count,
                              "a module's parts do not agree");
}

ab_module *ab_module_archive(ab_archive *archive, ab_module *module)
{
    if (!archive->reading) {
        archive_contents(archive, module);
        return module;
    }
    /* The module may outlive whatever it is read as a part of. */
    ab_archive_claim(archive, 8 << 10); /* itself, and the first chunk of its arena */
    module = ab_module_create(0);
    ab_arena *outer = archive->arena;
    archive->arena = &module->arena;
    const bool is_whole = archive_contents(archive, module);
    archive->arena = outer;
    if (!is_whole) {
        ab_module_release(module);
        return NULL;
    }
    ab_module_adopt_types(module);
    return module;
}
