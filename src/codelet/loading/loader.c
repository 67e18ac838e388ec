#include "codelet/loading/loader.h"

#include "base/error.h"
#include "base/file.h"
#include "codelet/analysis/ir_task.h"
#include "codelet/loading/turns.h"

#include <dlfcn.h>
#include <errno.h>
#include <gelf.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct ab_library {
    void *handle;
    int descriptor; /* kept open for a debugger, or -1 */
    ab_vertex_entry **entries;
    void *globals;
    size_t global_bytes;
};

/* The loader hands back an earlier library of the same name, and descriptors' numbers recur. So the name also
 * spells a serial number in binary, in steps that lead nowhere. It avoids "self", so that gdb can open it. */
static char *unique_path(int descriptor)
{
    static atomic_size_t serial;
    char process[32] = "self", steps[2 * 64 + 1] = "", *step = steps;
    const ssize_t length = readlink("/proc/self", process, sizeof process - 1);
    if (length > 0)
        process[length] = '\0';
    for (size_t bits = atomic_fetch_add(&serial, 1) + 1; bits; bits >>= 1)
        step = stpcpy(step, bits & 1 ? "./" : "/");
    return ab_format("/proc/%s/fd/%s%d", process, steps, descriptor);
}

/* A debugger opens the library by its name again whenever it wants more of it. */
static bool is_being_debugged(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    bool is_traced = false;
    while (status && fgets(line, sizeof line, status))
        is_traced |= ab_starts_with(line, "TracerPid:") && strtol(line + strlen("TracerPid:"), NULL, 10) != 0;
    if (status)
        fclose(status);
    return is_traced;
}

/* The linker puts .bss straight after .data. */
static void find_globals(ab_library *library, int descriptor)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    size_t names = 0, begin = SIZE_MAX, end = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && ab_is_listed(name, ".data .bss")) {
            begin = AB_MIN(begin, header.sh_addr);
            end = AB_MAX(end, header.sh_addr + header.sh_size);
        }
    }
    elf_end(elf);

    struct link_map *map;
    if (begin < end && dlinfo(library->handle, RTLD_DI_LINKMAP, &map) == 0) {
        library->globals =
            (void *)(map->l_addr + begin); /* NOLINT(performance-no-int-to-ptr): as ELF has it */
        library->global_bytes = end - begin;
    }
}

static bool load(ab_library *library, ab_bytes shared_object)
{
    const int descriptor = memfd_create("abele-codelets", MFD_CLOEXEC);
    if (descriptor >= 0 && ab_write_all(descriptor, shared_object.data, shared_object.size)) {
        char *path = unique_path(descriptor);
        library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        free(path);
        if (library->handle)
            find_globals(library, descriptor);
        else
            abele_error_raise(ABELE_ERROR_LINK, "cannot load the compiled codelets: %s", dlerror());
    } else {
        abele_error_raise(ABELE_ERROR_FILE, "cannot load the compiled codelets: %s", strerror(errno));
    }
    ab_services *services = library->handle ? dlsym(library->handle, AB_SERVICES_SYMBOL) : NULL;
    if (services)
        *services = (ab_services){ab_take_turns, ab_end_turn};
    dlerror();
    if (library->handle && is_being_debugged())
        library->descriptor = descriptor;
    else if (descriptor >= 0)
        close(descriptor);
    return library->handle != NULL;
}

static size_t fail_every_vertex(void *const *vertices, size_t count, uint32_t first_worker,
                                uint32_t end_worker, const ab_vertex_header *volatile *running)
{
    (void)vertices, (void)first_worker, (void)end_worker, (void)running;
    return count;
}

static bool find_entries(ab_library *library, const ab_words *symbols)
{
    for (size_t i = 0; i < symbols->count; i++) {
        const char *symbol = symbols->items[i];
        library->entries[i] = fail_every_vertex;
        if (symbol && !(library->handle && (*(void **)&library->entries[i] = dlsym(library->handle, symbol))))
            return ab_fail(ABELE_ERROR_LINK,
                           "the compiled codelets lack the entry point %s; build them again", symbol);
    }
    return true;
}

ab_library *ab_library_open(ab_bytes shared_object, const ab_words *symbols)
{
    ab_library *library = AB_NEW(ab_library, 1);
    library->descriptor = -1;
    library->entries = AB_NEW(ab_vertex_entry *, symbols->count);
    library->globals = library; /* no bytes, but an address that memcpy accepts */
    if ((shared_object.size == 0 || load(library, shared_object)) && find_entries(library, symbols))
        return library;
    ab_library_unload(library);
    return NULL;
}

void ab_library_unload(ab_library *library)
{
    if (!library)
        return;
    if (library->handle)
        dlclose(library->handle);
    if (library->descriptor >= 0)
        close(library->descriptor);
    free(library->entries);
    free(library);
}

ab_vertex_entry *ab_library_entry(const ab_library *library, size_t index)
{
    return library->entries[index];
}

void *ab_library_globals(const ab_library *library, size_t *bytes)
{
    *bytes = library->global_bytes;
    return library->globals;
}

void *ab_library_symbol(const ab_library *library, const char *name)
{
    if (!ab_given(library))
        return NULL;
    void *address = library->handle ? dlsym(library->handle, name) : NULL;
    return address ? address : ab_fail(ABELE_ERROR_LINK, "the compiled code lacks '%s'", name);
}
