/* See notes.h. */
#include "check/notes.h"

#include "check/connections.h"
#include "check/phrases.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdarg.h>

/* If the access is in a function of some header that was not inlined, the user's line is further up. */
static ab_source_line find_line(const ab_watch *watch, const void *caller)
{
    ab_checked_module *module = watch->checker->modules[watch->vertex->type];
    ab_source_line line = ab_checked_module_line(module, caller);
    void *frames[64];
    const int count = line.file ? 0 : backtrace(frames, AB_COUNT_OF(frames));
    Dl_info own, other;
    for (int f = 0; f < count && !line.file; f++)
        if (dladdr(caller, &own) && dladdr(frames[f], &other) && own.dli_fbase == other.dli_fbase)
            line = ab_checked_module_line(module, frames[f]);
    return line;
}

ab_tally_entry *ab_watch_count(ab_watch *watch, ab_fault kind, size_t field, const void *caller)
{
    ab_tally_entry *finding =
        ab_tally_count(&watch->findings, (ab_site){kind, watch->box.type, field, caller},
                       watch->checker->time + watch->number, 1);
    if (finding && caller)
        finding->line = find_line(watch, caller);
    return finding;
}

void ab_watch_describe(const ab_watch *watch, ab_tally_entry *finding, const char *hint, const char *format,
                       ...)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    char *vertex = ab_vertex_describe(watch->checker, watch->vertex);
    if (finding->site.caller && watch->box.type->traits & AB_TRAIT_MULTI)
        fprintf(out, "Worker %u of vertex %s ", watch->worker, vertex);
    else
        fprintf(out, "Vertex %s ", vertex);
    free(vertex);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    finding->what = ab_text_close(&text);
    finding->hint = hint;
}

void ab_watch_describe_access(const ab_watch *watch, ab_tally_entry *finding, const char *verb, size_t place,
                              const char *rest, const char *hint)
{
    char *element = ab_field_place_describe(watch->checker, watch->vertex, finding->site.field, place);
    ab_watch_describe(watch, finding, hint, "%s %s%s", verb, element, rest);
    free(element);
}

void ab_watch_note_input_write(ab_watch *watch, size_t field, size_t place, const void *caller)
{
    ab_watch_field(watch, field)->is_written = true;
    ab_tally_entry *finding = ab_checker_seeks(watch->checker, AB_FAULT_INPUT_WRITE)
                                  ? ab_watch_count(watch, AB_FAULT_INPUT_WRITE, field, caller)
                                  : NULL;
    if (finding)
        ab_watch_describe_access(
            watch, finding, "writes", place, ", and the field is an Input",
            "Make the field InOut; on an IPU the write is lost if the data is on another tile, and "
            "may change what other vertices read");
}

static const char *undefined_hint(const ab_origins *origins, const ab_boxed_field *boxed, ab_mark origin)
{
    for (size_t place = 0; place < boxed->field->view.count; place++)
        if (!boxed->origins[place] && ab_origin_fault(origins, origin) == AB_FAULT_UNINITIALISED)
            return "Other elements of the field are defined, so look for a write or a copy that is missing "
                   "or leaves this one out: a halo cell, say, needs an exchange of this variable, with "
                   "corners if it is one";
    return ab_origin_hint(origins, origin);
}

void ab_watch_note_undefined(ab_watch *watch, size_t field, size_t place, const void *caller)
{
    const ab_origins *origins = &watch->checker->origins;
    const ab_boxed_field *boxed = ab_watch_field(watch, field);
    const ab_mark origin = boxed->origins[place];
    ab_tally_entry *finding = ab_watch_count(watch, ab_origin_fault(origins, origin), field, caller);
    if (!finding)
        return;
    const ab_element element = ab_view_element(ab_connected_view(watch->checker, boxed->field), place);
    char *cause = ab_origin_describe(origins, origin, element.variable);
    char *rest = ab_format("%s, but %s", caller ? "" : " (the rest of the field is undefined too)", cause);
    ab_watch_describe_access(watch, finding, caller ? "reads" : "is given", place, rest,
                             undefined_hint(origins, boxed, origin));
    free(cause);
    free(rest);
}
