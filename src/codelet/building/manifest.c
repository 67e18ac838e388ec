#include "codelet/building/manifest.h"

#include "base/table.h"
#include "codelet/toolchain/programs.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

/* The most directories in the name by which a header is included, as far as shadowing goes. */
enum { DEEPEST_INCLUDE = 6 };

static void archive_manifest(ab_archive *archive, void *entry)
{
    ab_manifest *manifest = entry;
    ab_sources_archive(archive, &manifest->sources, false);
    ab_words_archive(archive, &manifest->system_headers);
    ab_bytes_archive(archive, &manifest->warnings);
    ab_digest_archive(archive, &manifest->linked);
    ab_digest_archive(archive, &manifest->system);
    ab_digest_archive(archive, &manifest->names);
}

ab_manifest_query ab_manifest_ask(ab_arena *arena, const ab_sources *sources, ab_digest how)
{
    bool *is_stored = AB_ARENA_NEW(arena, bool, sources->count);
    ab_manifest_query query = {.arena = arena, .key = how, .is_stored = is_stored};
    clock_gettime(CLOCK_REALTIME, &query.time);
    for (size_t i = 0; i < sources->count; i++) {
        const ab_source *source = &sources->items[i];
        is_stored[i] = source->home == AB_SOURCE_STORED;
        ab_source_digest(source, &query.key);
        ab_digest_add_string(&query.key, ab_arena_format(arena, "%d %s", source->home, source->name));
    }
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "ABELE_CLANG"};
    for (size_t i = 0; i < AB_COUNT_OF(variables); i++)
        ab_digest_add_string(&query.key, getenv(variables[i]) ?: "");
    return query;
}

static ab_digest system_digest(const char *compiler, const ab_manifest *manifest)
{
    ab_digest digest = {0};
    ab_digest_add_stamp(&digest, compiler);
    for (size_t i = 0; i < manifest->system_headers.count; i++)
        ab_digest_add_stamp(&digest, manifest->system_headers.items[i]);
    return digest;
}

/* ---- A new file may hide a header that lies later in the search path ---- */

static void note_parts(ab_table *parts, const char *path)
{
    for (size_t length; *(path += strspn(path, "/")); path += length)
        *ab_table_slot(parts, path, length = strcspn(path, "/")) = 0;
}

/* Adds, in any order, each path below the directory that is made of `parts`. */
static void add_names(ab_arena *arena, const ab_table *parts, const char *directory, int depth,
                      ab_digest *sum)
{
    DIR *stream = opendir(directory);
    for (const struct dirent *item; stream && (item = readdir(stream));) {
        if (ab_is_listed(item->d_name, ". ..") ||
            ab_table_get(parts, item->d_name, strlen(item->d_name)) == AB_ABSENT)
            continue;
        const char *path = ab_arena_format(arena, "%s/%s", directory, item->d_name);
        ab_digest own = {0};
        ab_digest_add_string(&own, path);
        *sum = (ab_digest){sum->high + own.high, sum->low + own.low};
        if (depth < DEEPEST_INCLUDE && item->d_type != DT_REG)
            add_names(arena, parts, path, depth + 1, sum);
    }
    if (stream)
        closedir(stream);
}

static ab_digest names_digest(const ab_manifest_query *query, const ab_manifest *manifest)
{
    ab_table parts = {0};
    ab_words directories = {0};
    for (size_t i = 0; i < manifest->system_headers.count; i++)
        note_parts(&parts, manifest->system_headers.items[i]);
    for (size_t s = 0; s < manifest->sources.count; s++) {
        const ab_source *source = &manifest->sources.items[s];
        if (query->is_stored[s])
            continue;
        ab_words_add_array(&parts.arena, &directories, source->options.directories.count,
                           source->options.directories.items);
        ab_words_split(&parts.arena, &directories, getenv("CPATH"), ":");
        for (size_t f = 0; f < source->files.count; f++) {
            const char *path = source->files.items[f].path,
                       *parent = ab_absolute_path(&parts.arena, ab_arena_format(&parts.arena, "%s/..", path));
            note_parts(&parts, f ? path : "");
            if (!ab_words_have(&directories, parent))
                AB_APPEND(&parts.arena, &directories, parent);
        }
    }
    ab_digest sum = {0};
    for (size_t i = 0; i < directories.count; i++)
        add_names(&parts.arena, &parts, directories.items[i], 0, &sum);
    ab_table_free(&parts);
    return sum;
}

/* ---- The user's headers ---- */

static bool is_unchanged(const ab_source_file *file)
{
    FILE *stream = fopen(file->path, "rbe");
    char *text = ab_alloc(file->text.size + 1, 1);
    const bool is_same = stream && fread(text, 1, file->text.size + 1, stream) == file->text.size &&
                         memcmp(text, file->text.data, file->text.size) == 0;
    free(text);
    if (stream)
        fclose(stream);
    return is_same;
}

/* If it is newer than the build, what was captured may not be what was compiled. */
static bool is_older(const ab_source_file *file, struct timespec time)
{
    struct stat status;
    return stat(file->path, &status) == 0 &&
           (status.st_ctim.tv_sec != time.tv_sec ? status.st_ctim.tv_sec < time.tv_sec
                                                 : status.st_ctim.tv_nsec <= time.tv_nsec);
}

bool ab_manifest_get(const ab_manifest_query *query, ab_manifest *manifest)
{
    if (!ab_cache_get(query->key, archive_manifest, manifest, sizeof *manifest, query->arena))
        return false;
    for (size_t s = 0; s < manifest->sources.count; s++)
        for (size_t f = 1; !query->is_stored[s] && f < manifest->sources.items[s].files.count; f++)
            if (!is_unchanged(&manifest->sources.items[s].files.items[f]))
                return false;
    /* Without a compiler, its headers are gone too, and what was built before is the best there is. */
    const char *compiler = ab_program_find(query->arena, AB_CLANG);
    return (!compiler || ab_digest_equal(manifest->system, system_digest(compiler, manifest))) &&
           ab_digest_equal(manifest->names, names_digest(query, manifest));
}

void ab_manifest_put(const ab_manifest_query *query, ab_manifest *manifest)
{
    if (manifest->lacks_headers)
        return;
    for (size_t s = 0; s < manifest->sources.count; s++) {
        const ab_source *source = &manifest->sources.items[s];
        bool is_repeatable =
            query->is_stored[s] ||
            !(ab_source_mentions(source, "__has_include") || ab_source_mentions(source, "#embed") ||
              ab_source_mentions(source, "__TIME") || ab_source_mentions(source, "__DATE__"));
        for (size_t f = 1; !query->is_stored[s] && f < source->files.count; f++)
            is_repeatable &= is_older(&source->files.items[f], query->time);
        if (!is_repeatable)
            return;
    }
    manifest->system = system_digest(ab_program_find(query->arena, AB_CLANG) ?: "", manifest);
    manifest->names = names_digest(query, manifest);
    ab_cache_put(query->key, archive_manifest, manifest);
}
