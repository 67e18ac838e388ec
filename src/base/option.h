/* The one reader of options' values, behind abele_options_read in abele/binding.h. */
#ifndef AB_BASE_OPTION_H
#define AB_BASE_OPTION_H

#include <abele/binding.h>

/* Reads `text` by `rule`. Fails with ABELE_ERROR_OPTION, giving the values that would do and naming
 * `variable` as the source of the text, or the rule's key if that is NULL. */
bool ab_option_read(const abele_option_rule *rule, const char *variable, const char *text,
                    abele_option_value *value);

/* Whether `text` is a boolean. If it is not, `*is_true` stays as it was and no error is recorded. */
bool ab_option_boolean(const char *text, bool *is_true);

/* Sets bit i of `*set` if a list such as "one, two" has `words[i]`. Returns false, with no error, if it has
 * any other word. */
bool ab_option_word_set(const char *list, size_t count, const char *const *words, unsigned *set);

/* Fails in the same words, for a value that the caller has judged itself. */
bool ab_option_refuse(const char *key, const char *variable, const char *text, const char *wanted);

/* An environment variable without the white space around it, such as a script with CRLF leaves, for the
 * caller to free. NULL if it is unset or blank. */
char *ab_environment(const char *variable);

#endif
