/* What the subcommands share in showing their results. */
#include "command.h"

#include <stdio.h>

size_words size_in_words(size_t bytes)
{
    static const char prefixes[] = "KMGTPE";
    size_words words;
    snprintf(words.text, sizeof words.text, "%zu bytes", bytes);
    double scaled = (double)bytes;
    for (const char *prefix = prefixes; scaled >= 1024; prefix++)
        snprintf(words.text, sizeof words.text, "%.1f %ciB", scaled /= 1024, *prefix);
    return words;
}

bool print_and_free(char *text)
{
    if (!text)
        return false;
    fputs(text, stdout);
    abele_free(text);
    return true;
}
