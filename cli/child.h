/* One measured run of a program, natively or under weft. */
#ifndef WEFT_CLI_CHILD_H
#define WEFT_CLI_CHILD_H

#include <stdbool.h>
#include <stdio.h>

struct child {
    char **command;
    const char *library; /* preloaded in strict mode, so that a fallback is never timed as weft */
    bool pinned;         /* to one CPU */
    bool count_threads;
    double timeout_s;  /* 0 for none */
    const char *input; /* a path, opened afresh */
    FILE *output;      /* see child_capture */
    FILE *errors;      /* null to share the command's own */
};

struct outcome {
    int status; /* as from wait */
    bool timed_out;
    /* These cover the children that the program waited for. Memory is that of the largest. */
    double wall_ns, cpu_ns, context_switches, peak_bytes;
    double peak_threads; /* sampled, so a short peak can be missed */
};

/* A nameless file for a child's output. The caller closes it. */
FILE *child_capture(void);

/* Waits for the child and rewinds its files. Exits if the program cannot be started. */
struct outcome child_run(const struct child *child);

/* "exit status 3", "signal 11 (Segmentation fault)" or "timed out", from malloc. */
char *child_describe_end(const struct outcome *outcome);

#endif
