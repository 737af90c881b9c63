/* One syntax for command lines and for the lines that the testbed sends: --name=value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An entry has one target, or stands for the whole of another list. A list ends with {0}. */
struct program_option {
    const char *name;
    const char *help;
    const char **text;
    long *number; /* whole and not negative */
    bool *flag;
    const struct program_option *include;
};

/* Answers --help, and exits on anything that is not in the list. */
void options_from_arguments(const struct program_option *options, const char *summary, int count,
                            char **arguments);

/* Reads options separated by tabs. Text points into `line`. Returns the word at fault, or NULL. */
const char *options_from_line(const struct program_option *options, char *line);

/* The same for a line from the testbed, where a fault ends the program. */
void options_require_line(const struct program_option *options, char *line);
