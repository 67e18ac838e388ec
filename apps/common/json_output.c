#include "json_output.h"

#include <stdlib.h>
#include <string.h>

json_t *text_json(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string || !text ? NULL : strdup(text);
    if (!plain)
        return string;
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

void print_json(json_t *report)
{
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
    putchar('\n');
    json_decref(report);
}
