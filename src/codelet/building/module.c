#include "codelet/building/build.h"

#include "codelet/toolchain/programs.h"

/* The first release began a module with its number of workers, which is never zero. The number of the
 * layout has the module's ab_half_overflow added to it. */
enum { LAYOUT_FOLLOWS = 0, LAYOUT = 2 };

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

void ab_module_list_files(const ab_module *module, ab_arena *arena, ab_words *paths)
{
    for (size_t s = 0; s < module->sources.count; s++)
        for (size_t f = 0; f < module->sources.items[s].files.count; f++)
            AB_APPEND(arena, paths, module->sources.items[s].files.items[f].path);
}

ab_digest ab_module_digest(const ab_module *module)
{
    ab_digest digest = {0};
    ab_digest_add(&digest, &module->workers, sizeof module->workers);
    for (size_t i = 0; i < module->sources.count; i++)
        ab_source_digest(&module->sources.items[i], &digest);
    return digest;
}

bool ab_module_suits(const ab_module *module)
{
    const ab_linked *linked = &module->linked;
    return ab_cpu_has_level(linked->level) &&
           ab_digest_equal(linked->machine, ab_machine_digest(linked->level));
}

static void archive_linked(ab_archive *archive, ab_linked *linked, bool is_first)
{
    ab_digest_archive(archive, &linked->machine);
    AB_ARCHIVE(archive, linked->depends_on_workers, 1);
    for (size_t dialects = is_first ? ab_archive_length(archive, 0, 1) : 0; dialects > 0; dialects--)
        ab_archive_number(archive, 0, UINT8_MAX);
    ab_types_archive(archive, &linked->types, is_first);
    ab_symbols_archive(archive, &linked->symbols);
    ab_bytes_archive(archive, &linked->code);
    if (is_first)
        return;
    AB_ARCHIVE(archive, linked->level, AB_LAST_LEVEL);
    ab_bytes_archive(archive, &linked->bitcode);
    ab_bytes_archive(archive, &linked->assembly);
    ab_bytes_archive(archive, &linked->warnings);
}

void ab_linked_archive(ab_archive *archive, void *linked)
{
    archive_linked(archive, linked, false);
    AB_ARCHIVE(archive, ((ab_linked *)linked)->overflow, AB_OVERFLOW_SATURATES);
}

static bool archive_contents(ab_archive *archive, ab_module *module)
{
    const uint64_t first = ab_archive_number(archive, LAYOUT_FOLLOWS, UINT16_MAX);
    const bool is_first = first != LAYOUT_FOLLOWS;
    const uint64_t overflow =
        is_first ? 0 : ab_archive_number(archive, LAYOUT + module->linked.overflow, UINT16_MAX) - LAYOUT;
    if (ab_archive_require(archive, overflow <= AB_OVERFLOW_SATURATES, "a module has an unknown layout") &&
        archive->reading) {
        module->linked.overflow = (ab_half_overflow)overflow;
        module->saturates = overflow == AB_OVERFLOW_SATURATES;
    }
    AB_ARCHIVE_SET(archive, module->workers,
                   is_first ? first : ab_archive_number(archive, module->workers, UINT16_MAX));
    ab_sources_archive(archive, &module->sources, is_first);
    archive_linked(archive, &module->linked, is_first);
    bool agrees = module->workers > 0;
    for (size_t i = 0; i < module->linked.types.count; i++)
        agrees &= module->linked.types.items[i].source < module->sources.count;
    return ab_archive_require(archive, agrees, "a module's parts do not agree");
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

bool ab_module_is_unoptimised(const ab_module *module)
{
    for (size_t i = 0; i < module->sources.count; i++)
        if (module->sources.items[i].options.is_unoptimised)
            return true;
    return false;
}
