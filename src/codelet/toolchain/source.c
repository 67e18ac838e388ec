#include "codelet/toolchain/source.h"

#include "base/error.h"
#include "base/file.h"
#include "codelet/toolchain/programs.h"

bool ab_is_source_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && ab_is_listed(dot, ".c .cpp .cc .cxx .c++ .C .CPP .cp .hpp .hh .h .S");
}

bool ab_source_open(ab_arena *arena, const char *name, const char *text, const ab_options *options,
                    ab_source *source)
{
    const char *dot = strrchr(name, '.'), *ending = dot ? dot : "";
    const bool is_assembly = ab_is_listed(ending, ".S .s");
    ending = options->ending && !is_assembly ? options->ending : ending;
    if (ab_is_listed(ending, ".ll .bc"))
        return ab_fail(ABELE_ERROR_UNSUPPORTED, "'%s' is compiler output for an IPU; give its source instead",
                       name);
    if (!is_assembly && !ab_is_source_name(ending))
        return ab_fail(ABELE_ERROR_FILE,
                       "cannot tell what kind of codelet file '%s' is; its name must end in .cpp, .c or .gp, "
                       "or give -x c++",
                       name);

    ab_source_file file = {.path = ab_absolute_path(arena, name)};
    if (text)
        file.text = (ab_bytes){ab_arena_strdup(arena, text), strlen(text)};
    else if (!ab_bytes_read(arena, name, &file.text))
        return false;
    if (memchr(file.text.data, 0, file.text.size))
        return ab_fail(ABELE_ERROR_FILE,
                       "'%s' has NUL bytes in it, so it is UTF-16 or not text at all; save it as UTF-8",
                       name);
    *source = (ab_source){.name = ab_arena_strdup(arena, name),
                          .language = is_assembly             ? AB_ASSEMBLY
                                      : ab_same(ending, ".c") ? AB_C
                                                              : AB_CPP,
                          .options = *options,
                          .home = text ? AB_SOURCE_TEXT : AB_SOURCE_ON_DISK};
    AB_APPEND(arena, &source->files, file);
    return true;
}

static bool has_file_under(const ab_source *source, const char *prefix)
{
    for (size_t i = 1; i < source->files.count; i++)
        if (ab_starts_with(source->files.items[i].path, prefix))
            return true;
    return false;
}

static bool has_file(const ab_source *source, const char *path)
{
    for (size_t i = 0; i < source->files.count; i++)
        if (ab_same(source->files.items[i].path, path))
            return true;
    return false;
}

/* The compiler treats CPATH as more -I flags, which a later build may not have. */
static void capture_search_path(ab_arena *arena, ab_source *source)
{
    ab_words directories = {0}, searched = {0};
    ab_words_add_array(arena, &directories, source->options.directories.count,
                       source->options.directories.items);
    ab_words_split(arena, &searched, getenv("CPATH"), ":");
    for (size_t i = 0; i < searched.count; i++) {
        const char *directory = ab_absolute_path(arena, searched.items[i]);
        if (has_file_under(source, directory) && !ab_words_have(&directories, directory))
            AB_APPEND(arena, &directories, directory);
    }
    source->options.directories = directories;
}

bool ab_source_capture(ab_arena *arena, ab_source *source, const ab_workspace *workspace,
                       const ab_words *headers)
{
    for (size_t i = 0; i < headers->count; i++) {
        const char *name = headers->items[i];
        ab_source_file file = {.path = ab_absolute_path(arena, name)};
        if (has_file(source, file.path) || ab_starts_with(name, workspace->tree))
            continue;
        if (!ab_bytes_read(arena, name, &file.text))
            return false;
        AB_APPEND(arena, &source->files, file);
    }
    capture_search_path(arena, source);
    source->home = AB_SOURCE_STORED;
    return true;
}

bool ab_source_mentions(const ab_source *source, const char *text)
{
    for (size_t i = 0; i < source->files.count; i++)
        if (memmem(source->files.items[i].text.data, source->files.items[i].text.size, text, strlen(text)))
            return true;
    return false;
}

static bool write_file(ab_workspace *workspace, const ab_source *source, const ab_source_file *file)
{
    ab_arena *arena = workspace->arena;
    const char *path = ab_arena_format(arena, "%s%s", workspace->tree, file->path);
    const char *text = ab_arena_slice(arena, file->text.data, file->text.size);
    if (source->home == AB_SOURCE_STORED)
        text = ab_arena_replace(arena, text, "#include \"/",
                                ab_arena_format(arena, "#include \"%s/", workspace->tree));
    return ab_write_temporary(path, text, strlen(text));
}

bool ab_source_present(ab_workspace *workspace, const ab_source *source, ab_words *command)
{
    ab_arena *arena = workspace->arena;
    for (size_t i = 0; i < source->files.count && source->home != AB_SOURCE_ON_DISK; i++)
        if (!write_file(workspace, source, &source->files.items[i]))
            return false;

    const char *root = source->home == AB_SOURCE_STORED ? workspace->tree : "";
    const ab_options *options = &source->options;
    for (size_t i = 0; i < options->directories.count; i++) {
        const char *directory = ab_arena_format(arena, "%s%s", root, options->directories.items[i]);
        if (*root)
            ab_make_parents(ab_arena_format(arena, "%s/", directory), 0700);
        ab_words_add(arena, command, "-I", directory);
    }
    for (size_t i = 0; i < options->first_files.count; i++) {
        const char *file = options->first_files.items[i];
        ab_words_add(arena, command, "-include",
                     ab_arena_format(arena, "%s%s", *file == '/' ? root : "", file));
    }

    const char *path = source->files.items[0].path;
    if (source->home == AB_SOURCE_TEXT)
        ab_words_add(arena, command, "-iquote",
                     ab_absolute_path(arena, ab_arena_format(arena, "%s/..", path)));
    if (source->home == AB_SOURCE_ON_DISK)
        path = ab_arena_format(arena, "%s%s", strchr("-@", *source->name) ? "./" : "", source->name);
    else
        path = ab_arena_format(arena, "%s%s", workspace->tree, path);
    ab_words_add(arena, command, "-x", source->language == AB_C ? "c" : "c++", path);
    return true;
}

/* Paths are joined to the workspace's, and must stay inside it. */
static void require_absolute(ab_archive *archive, const char *path)
{
    if (!archive->reading || archive->fault)
        return;
    ab_arena scratch = {0};
    ab_archive_require(archive, *path == '/' && ab_same(path, ab_absolute_path(&scratch, path)),
                       "a path is malformed");
    ab_arena_free(&scratch);
}

void ab_source_archive(ab_archive *archive, ab_source *source, bool is_first)
{
    ab_archive_string(archive, &source->name);
    AB_ARCHIVE(archive, source->language, AB_ASSEMBLY);
    ab_options_archive(archive, &source->options);
    if (!is_first)
        AB_ARCHIVE(archive, source->options.level, AB_LAST_LEVEL);
    for (size_t i = 0; i < source->options.directories.count; i++)
        require_absolute(archive, source->options.directories.items[i]);

    AB_ARCHIVE_ARRAY(archive, source->files.items, source->files.count);
    ab_archive_require(archive, source->files.count > 0, "a source has no text");
    for (size_t i = 0; i < source->files.count; i++) {
        ab_archive_string(archive, &source->files.items[i].path);
        require_absolute(archive, source->files.items[i].path);
        ab_bytes_archive(archive, &source->files.items[i].text);
    }
}

void ab_sources_archive(ab_archive *archive, ab_sources *sources, bool is_first)
{
    AB_ARCHIVE_ARRAY(archive, sources->items, sources->count);
    for (size_t i = 0; i < sources->count && !archive->fault; i++)
        ab_source_archive(archive, &sources->items[i], is_first);
}

void ab_source_digest(const ab_source *source, ab_digest *digest)
{
    ab_source unnamed = *source;
    unnamed.name = "";
    ab_archive archive = {0};
    ab_source_archive(&archive, &unnamed, false);
    ab_digest_add(digest, archive.bytes.items, archive.bytes.count);
    free(archive.bytes.items);
}

ab_source ab_source_copy(ab_arena *arena, const ab_source *source)
{
    ab_source original = *source, copy = {0};
    ab_archive archive = {.arena = arena};
    ab_source_archive(&archive, &original, false);
    archive.reading = true;
    ab_source_archive(&archive, &copy, false);
    free(archive.bytes.items);
    return copy;
}
