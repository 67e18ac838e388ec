#include "profile/writer.h"

#include <stdarg.h>

void ab_writer_note_cut(ab_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(writer->root, "coarsened"), json_vsprintf(format, arguments));
    va_end(arguments);
}

json_t *ab_time_json(const ab_ipu_time *time)
{
    return AB_OBJECT(
        {"cycles", ab_count((double)time->cycles)}, {"compute", ab_count(time->busy[AB_ACTIVITY_COMPUTE])},
        {"copy", ab_count(time->busy[AB_ACTIVITY_COPY])},
        {"exchange", ab_count(time->busy[AB_ACTIVITY_EXCHANGE])},
        {"globalExchange", ab_count(time->busy[AB_ACTIVITY_GLOBAL_EXCHANGE])},
        {"host", ab_count(time->busy[AB_ACTIVITY_HOST])}, {"sync", ab_count(ab_time_waiting(time))},
        {"guessedCompute", json_boolean(time->is_fallback)},
        {"guessedFlow", json_boolean(time->has_guessed_flow)});
}
