/* What every program does with errors and with numbers on its command line. */
#ifndef EXAMPLES_REPORT_H
#define EXAMPLES_REPORT_H

#include <ferry/status.h>

/* The exit status for a wrong command line. */
#define EXIT_USAGE 2

/* Prints "program: message" on standard error, with control characters made harmless, and returns
 * false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says whether a ferry call succeeded, and prints its message if not. Messages belong to threads,
 * so call it on the one that made the call. */
bool succeeded(ferry_status status);

/* Reads the value of `option` as a whole number from `least` to `most`, or complains. */
bool parse_count(const char *option, const char *text, size_t least, size_t most, size_t *count);

/* For a command line without options. */
bool asks_for_help(const char *argument);

/* Prints a usage text, as the answer to --help or else as an error, and returns the exit status. */
int show_usage(const char *usage, bool asked_for);

/* Flushes standard output, and complains if any of it was lost. */
bool output_complete(void);

#endif
