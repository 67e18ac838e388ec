#include "codelet/checked.h"

#include "codelet/compiler.h"
#include "codelet/entry.h"
#include "codelet/loader.h"
#include "codelet/recompile.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>

/* The function that gives the address of a library's ab_hooks. */
static const char hooks_symbol[] = "abele_hooks_address";

struct ab_checked_module {
    const ab_module *module;
    ab_arena arena;
    ab_bytes shared_object;
    ab_words symbols; /* one for each type, NULL if it is unusable, and then the hooks' */

    pthread_mutex_t lock; /* of what follows, which is opened for the first line */
    Elf *elf;
    Dwarf *dwarf;
};

/* ---- Building and loading ---- */

static void write_entries(FILE *out, const ab_recompilation *request, size_t source)
{
    const ab_module *module = request->module;
    for (size_t i = 0; i < module->linked.types.count; i++) {
        const ab_codelet_type *type = &module->linked.types.items[i];
        if (type->source == source && type->problem_code == ABELE_OK)
            ab_entry_write(out, &(ab_entry_request){.type = type,
                                                    .symbol = ab_entry_symbol(request->arena, type),
                                                    .is_c = module->sources.items[source].is_c,
                                                    .workers = module->workers});
    }
}

/* Loading a module from another machine makes sure that its types come out the same on this one. */
static bool suits_this_machine(ab_module *module)
{
    if (ab_digest_equal(module->linked.machine, ab_machine_digest()))
        return true;
    ab_library *library = ab_library_load(module);
    const bool suits = library != NULL;
    ab_library_unload(library);
    return suits;
}

ab_checked_module *ab_checked_module_create(ab_module *module)
{
    ab_checked_module *self = AB_NEW(ab_checked_module, 1);
    ab_arena *arena = &self->arena;
    self->module = module;
    pthread_mutex_init(&self->lock, NULL);

    ab_recompilation request = {
        .module = module, .arena = arena, .is_checked = true, .write_entries = write_entries};
    for (size_t i = 0; i < module->linked.types.count; i++) {
        const ab_codelet_type *type = &module->linked.types.items[i];
        const char *symbol = type->problem_code == ABELE_OK
                                 ? ab_entry_export(arena, type, ab_entry_symbol(arena, type))
                                 : NULL;
        AB_APPEND(arena, &self->symbols, symbol);
        if (symbol)
            AB_APPEND(arena, &request.exports, symbol);
    }
    AB_APPEND(arena, &self->symbols, hooks_symbol);
    AB_APPEND(arena, &request.exports, hooks_symbol);
    if (suits_this_machine(module) && ab_recompile(&request, &self->shared_object))
        return self;
    ab_checked_module_destroy(self);
    return NULL;
}

void ab_checked_module_destroy(ab_checked_module *checked)
{
    if (!checked)
        return;
    dwarf_end(checked->dwarf);
    elf_end(checked->elf);
    pthread_mutex_destroy(&checked->lock);
    ab_arena_free(&checked->arena);
    free(checked);
}

ab_library *ab_checked_module_load(const ab_checked_module *checked, const ab_hooks *hooks)
{
    ab_library *library = ab_library_open(checked->shared_object, &checked->symbols);
    if (library) {
        void (*symbol)(void) = (void (*)(void))ab_library_entry(library, checked->symbols.count - 1);
        *((ab_hooks * (*)(void)) symbol)() = *hooks;
    }
    return library;
}

/* ---- Lines ---- */

/* The user's files were compiled from copies, whose paths end in their own. */
static ab_source_line users_line(const ab_module *module, const char *path, int number)
{
    ab_arena arena = {0};
    ab_source_line found = {0};
    path = path && number > 0 ? ab_absolute_path(&arena, path) : "";
    for (size_t s = 0; s < module->sources.count; s++)
        for (size_t f = 0; f < module->sources.items[s].files.count; f++) {
            const char *own = module->sources.items[s].files.items[f].path;
            const size_t length = strlen(own);
            if (strlen(path) >= length && ab_same(path + strlen(path) - length, own) &&
                (!found.file || length > strlen(found.file)))
                found = (ab_source_line){own, number};
        }
    ab_arena_free(&arena);
    return found;
}

static Dwarf_Word number_in(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* Looks through the inlined calls under `scope` that hold the address, innermost first. */
static ab_source_line inlined_line(const ab_module *module, Dwarf_Files *files, Dwarf_Die *scope,
                                   Dwarf_Addr address)
{
    ab_source_line found = {0};
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end && !found.file; end = dwarf_siblingof(&child, &child)) {
        const bool has_code = dwarf_hasattr(&child, DW_AT_low_pc) || dwarf_hasattr(&child, DW_AT_ranges);
        if (has_code && dwarf_haspc(&child, address) != 1)
            continue;
        found = inlined_line(module, files, &child, address);
        if (!found.file && has_code && dwarf_tag(&child) == DW_TAG_inlined_subroutine)
            found = users_line(module, dwarf_filesrc(files, number_in(&child, DW_AT_call_file), NULL, NULL),
                               (int)number_in(&child, DW_AT_call_line));
    }
    return found;
}

static ab_source_line find_line(const ab_checked_module *self, Dwarf_Addr address)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(self->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Files *files;
        if (dwarf_haspc(&unit, address) != 1 || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
            continue;
        Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
        int number = 0;
        dwarf_lineno(line, &number);
        const ab_source_line own = users_line(self->module, dwarf_linesrc(line, NULL, NULL), number);
        return own.file ? own : inlined_line(self->module, files, &unit, address);
    }
    return (ab_source_line){0};
}

ab_source_line ab_checked_module_line(ab_checked_module *checked, const void *return_address)
{
    ab_source_line found = {0};
    Dl_info place;
    if (!dladdr(return_address, &place))
        return found;
    pthread_mutex_lock(&checked->lock);
    if (!checked->elf) {
        elf_version(EV_CURRENT);
        const ab_bytes image = checked->shared_object;
        checked->elf = elf_memory(ab_arena_copy(&checked->arena, image.data, image.size, 1), image.size);
        checked->dwarf = dwarf_begin_elf(checked->elf, DWARF_C_READ, NULL);
    }
    if (checked->dwarf)
        found = find_line(checked, (uintptr_t)return_address - 1 - (uintptr_t)place.dli_fbase);
    pthread_mutex_unlock(&checked->lock);
    return found;
}
