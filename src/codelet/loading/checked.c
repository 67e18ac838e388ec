#include "codelet/checked.h"

#include "codelet/building/build.h"
#include "codelet/loading/loader.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <pthread.h>

struct ab_checked_module {
    const ab_module *module;
    ab_module *built;

    pthread_mutex_t lock; /* of what follows, which is opened for the first question */
    char *image;
    Elf *elf;
    Dwarf *dwarf;
};

ab_checked_module *ab_checked_module_create(ab_module *module)
{
    ab_module *built = ab_module_rebuild(module, module->workers,
                                         (ab_build_mode){.is_for_this_cpu = true, .is_checked = true});
    if (!built)
        return NULL;
    ab_checked_module *self = AB_NEW(ab_checked_module, 1);
    self->module = module;
    self->built = built;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void ab_checked_module_destroy(ab_checked_module *checked)
{
    if (!checked)
        return;
    dwarf_end(checked->dwarf);
    elf_end(checked->elf);
    free(checked->image);
    pthread_mutex_destroy(&checked->lock);
    ab_module_release(checked->built);
    free(checked);
}

bool ab_checked_module_waits(const ab_checked_module *checked, const ab_vertex_type *type)
{
    const ab_codelet_type *built = ab_types_find(&checked->built->linked.types, type->name);
    return built && built->public.traits & AB_TRAIT_WAITS;
}

ab_library *ab_checked_module_load(const ab_checked_module *checked, const ab_hooks *hooks)
{
    ab_library *library = ab_library_open_as(checked->module, checked->built, checked->built->linked.code);
    ab_hooks *attached = library ? ab_library_symbol(library, "abele_hooks_attached") : NULL;
    if (!attached) {
        ab_library_unload(library);
        return NULL;
    }
    *attached = *hooks;
    return library;
}

static void lock_image(ab_checked_module *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->image)
        return;
    const ab_bytes code = self->built->linked.code;
    elf_version(EV_CURRENT);
    self->image = ab_duplicate(code.data, code.size);
    self->elf = elf_memory(self->image, code.size);
    self->dwarf = dwarf_begin_elf(self->elf, DWARF_C_READ, NULL);
}

ab_phrase ab_checked_module_variable(ab_checked_module *checked, size_t offset)
{
    ab_phrase found = {""};
    lock_image(checked);
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(checked->elf, section)) && gelf_getshdr(section, &header);)
        for (int i = 0; header.sh_type == SHT_SYMTAB && gelf_getsym(elf_getdata(section, NULL), i, &symbol);
             i++) {
            const char *name = elf_strptr(checked->elf, header.sh_link, symbol.st_name);
            if (offset - symbol.st_value >= symbol.st_size || !name ||
                !ab_starts_with(name, AB_VARIABLE_PREFIX))
                continue;
            name += strlen(AB_VARIABLE_PREFIX);
            found = ab_phrase_of("%.*s", (int)strcspn(name, "."), name);
        }
    pthread_mutex_unlock(&checked->lock);
    return found;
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
    lock_image(checked);
    if (checked->dwarf)
        found = find_line(checked, (uintptr_t)return_address - 1 - (uintptr_t)place.dli_fbase);
    pthread_mutex_unlock(&checked->lock);
    return found;
}
