#include "report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool complain(const char *format, ...)
{
    char text[8192];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    /* A file's name must not be able to drive the terminal. In UTF-8, c2 80 to c2 9f could too. */
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
        else if ((*at < ' ' && *at != '\n') || *at == 0x7f)
            *at = '?';
    }
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
    return false;
}

bool succeeded(ferry_status status)
{
    return status == FERRY_OK || complain("%s", ferry_error_message());
}

bool parse_count(const char *option, const char *text, size_t least, size_t most, size_t *count)
{
    char *end;
    errno = 0;
    unsigned long long value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < least || value > most)
        return complain("%s needs a whole number from %zu to %zu, not \"%s\"", option, least, most,
                        text);
    *count = value;
    return true;
}

bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

int show_usage(const char *usage, bool asked_for)
{
    fputs(usage, asked_for ? stdout : stderr);
    return asked_for ? EXIT_SUCCESS : EXIT_USAGE;
}

bool output_complete(void)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           complain("cannot write the output: %s", strerror(errno));
}
