#include "cluster/globals.h"

#include "base/error.h"
#include "cluster/whereabouts.h"
#include "cluster/world.h"
#include "executable/kernel_registry.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))
#define NAME "the globals of registered code"

enum { PAGE_WORDS = 512 };

/* No process has memory at an address with this bit. */
static const uintptr_t nowhere = (uintptr_t)1 << 54;

static const ab_archive_format changes_format = {"ABELEglo", 1, "change of globals"};

/* The writable part of a loaded file. */
typedef struct ab_static_data {
    uintptr_t file_begin, file_end;
    uintptr_t *words;
    size_t count;
    uint64_t *hashes; /* of each page, when it was last sent */
} static_data;

/* ---- Finding them ---- */

typedef struct search {
    uintptr_t code;
    static_data found;
} search;

static bool is_in_file(const static_data *data, uintptr_t address)
{
    return address >= data->file_begin && address <= data->file_end;
}

static int examine_file(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    search *self = context;
    static_data data = {.file_begin = UINTPTR_MAX};
    uintptr_t begin = 0, end = 0, sealed = 0;
    for (const ElfW(Phdr) *header = file->dlpi_phdr; header < file->dlpi_phdr + file->dlpi_phnum; header++) {
        const uintptr_t first = file->dlpi_addr + header->p_vaddr, last = first + header->p_memsz;
        sealed = header->p_type == PT_GNU_RELRO ? last : sealed;
        if (header->p_type != PT_LOAD)
            continue;
        data.file_begin = AB_MIN(data.file_begin, first);
        data.file_end = last;
        if (header->p_flags & PF_W) {
            begin = first;
            end = last;
        }
    }
    begin = ab_round_up(AB_MAX(begin, sealed), sizeof(uintptr_t));
    data.words = (uintptr_t *)begin; /* NOLINT(performance-no-int-to-ptr) */
    data.count = end > begin ? ab_divide_up(end - begin, sizeof(uintptr_t)) : 0;
    self->found = data;
    return is_in_file(&data, self->code);
}

/* A worker is itself using the data of a file that holds this library, or the allocator. */
static void watch(ab_globals *globals, uintptr_t code)
{
    for (size_t g = 0; g < globals->count; g++)
        if (is_in_file(&globals->items[g], code))
            return;
    search self = {.code = code};
    if (!dl_iterate_phdr(examine_file, &self))
        return;
    const bool is_ours = is_in_file(&self.found, (uintptr_t)watch),
               has_allocator = is_in_file(&self.found, (uintptr_t)dlsym(RTLD_DEFAULT, "malloc"));
    if (is_ours || has_allocator)
        self.found.count = 0;
    self.found.hashes = AB_NEW(uint64_t, ab_divide_up(self.found.count, PAGE_WORDS));
    AB_PUSH(globals, self.found);
}

ab_globals ab_globals_of(const abele_executable *executable)
{
    ab_globals globals = {0};
    for (size_t t = 0; t < executable->vertex_types.count; t++) {
        const ab_vertex_type *type = &executable->vertex_types.items[t],
                             *known = type->module ? NULL : ab_registry_find(type->name, type->version);
        if (known)
            watch(&globals, (uintptr_t)known->compute);
    }
    for (const ab_step *step = executable->steps.items;
         step < executable->steps.items + executable->steps.count; step++) {
        const bool is_users = step->kind == AB_STEP_KERNEL && !ab_kernel_is_built_in(step->kernel->name);
        const abele_kernel *known =
            is_users ? ab_kernel_find(step->kernel->name, step->kernel->version) : NULL;
        if (known)
            watch(&globals, (uintptr_t)known->plan);
    }
    return globals;
}

void ab_globals_free(ab_globals *globals)
{
    for (size_t g = 0; g < globals->count; g++)
        free(globals->items[g].hashes);
    free(globals->items);
}

/* ---- Changes ---- */

typedef enum word_kind { NUMBER, OWN_POINTER, OTHER_POINTER } word_kind;

typedef struct page {
    size_t count;
    uintptr_t words[PAGE_WORDS]; /* an own pointer is its distance from the first */
    uint8_t kinds[PAGE_WORDS];
} page;

static bool is_mapped(uintptr_t address)
{
    const uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE);
    void *first = (void *)(address - address % size); /* NOLINT(performance-no-int-to-ptr) */
    return address > UINT32_MAX && address < nowhere && mincore(first, 1, &(unsigned char){0}) == 0;
}

UNSANITIZED static void take_words(page *taken, const volatile uintptr_t *words)
{
    for (size_t w = 0; w < taken->count; w++)
        taken->words[w] = words[w];
}

static void write_page(ab_archive *archive, const static_data *data, const uintptr_t *first, page *changed)
{
    for (size_t w = 0; w < changed->count; w++) {
        const uintptr_t word = changed->words[w];
        changed->kinds[w] = is_in_file(data, word) ? OWN_POINTER : is_mapped(word) ? OTHER_POINTER : NUMBER;
        changed->words[w] -= changed->kinds[w] == OWN_POINTER ? (uintptr_t)first : 0;
    }
    ab_archive_number(archive, true, true);
    ab_whereabouts_write(archive, NAME, first);
    ab_archive_bytes(archive, changed, sizeof *changed);
}

void *ab_globals_find_changes(ab_globals *globals, size_t *bytes)
{
    ab_archive archive = {0};
    for (const static_data *data = globals->items; data < globals->items + globals->count; data++)
        for (size_t first = 0; first < data->count; first += PAGE_WORDS) {
            page next = {.count = AB_MIN(data->count - first, PAGE_WORDS)};
            take_words(&next, data->words + first);
            const uint64_t hash = XXH3_64bits(next.words, next.count * sizeof *next.words);
            if (hash == data->hashes[first / PAGE_WORDS])
                continue;
            data->hashes[first / PAGE_WORDS] = hash;
            archive = archive.format ? archive : ab_archive_begin(&changes_format);
            write_page(&archive, data, data->words + first, &next);
        }
    if (!archive.format)
        return NULL;
    ab_archive_number(&archive, false, true);
    return ab_archive_finish(&archive, bytes);
}

/* Words that are right already are left alone, so that untouched pages take no memory. */
UNSANITIZED static void apply(const page *changed, volatile uintptr_t *words, const static_data *own)
{
    for (size_t w = 0; w < changed->count; w++) {
        uintptr_t word = changed->words[w] + (changed->kinds[w] == OWN_POINTER ? (uintptr_t)words : 0);
        /* A pointer to the file's own data is stale. One to its code is a call that is not bound yet. */
        const bool is_stale = words[w] >= (uintptr_t)own->words && is_in_file(own, words[w]);
        if (changed->kinds[w] == OTHER_POINTER)
            word =
                (is_mapped(words[w]) || is_in_file(own, words[w])) && !is_stale ? words[w] : word | nowhere;
        if (words[w] != word)
            words[w] = word;
    }
}

void ab_globals_receive(unsigned tag)
{
    size_t bytes;
    void *changes = ab_receive_sized(0, tag, &bytes);
    ab_arena arena = {0};
    ab_archive archive;
    bool ok = ab_archive_open(&archive, &changes_format, &arena, changes, bytes, NULL);
    while (ok && ab_archive_number(&archive, false, true)) {
        void *first = NULL;
        ok = ab_whereabouts_read(&archive, NAME, &first);
        const page *changed = ab_archive_bytes(&archive, NULL, sizeof *changed);
        search own = {.code = (uintptr_t)first};
        if (ok && first && dl_iterate_phdr(examine_file, &own))
            apply(changed, first, &own.found);
    }
    if (!ok || !ab_archive_close(&archive))
        ab_world_end("rank %zu failed: %s", ab_world_get()->rank, ab_error_message());
    ab_arena_free(&arena);
    free(changes);
}
