/* A batch's steps, and the plan that is made of them. */
#ifndef FERRY_CORE_BATCH_H
#define FERRY_CORE_BATCH_H

#include "core/kernel.h"

/* A step holds handles, not references, so that freeing a buffer frees it. What was derived from
 * them stays true for as long as they are live, which each submission checks. */
struct step {
    enum { STEP_LAUNCH, STEP_FILL, STEP_COPY } kind;
    ferry_site site;
    ferry_kernel kernel;
    ferry_shape shape;
    ferry_arg *args; /* owns the values that are `elsewhere` too */
    size_t arg_count;

    bool is_checked;     /* since its arguments last changed */
    bool needs_update;   /* its command is newer than the graph */
    bool needs_new_node; /* and cannot be patched in */
    struct failure *refusal;
    const char *what;
    bool is_empty;
    struct command command;
    void *parameters;
    struct access *accesses;
    size_t access_count;
};

/* `call` gives the kind, the kernel, the shape and the count of arguments. */
ferry_status ferry__step_new(const struct step *call, const ferry_arg *args, struct step **step);
void ferry__step_free(struct step *step);
ferry_status ferry__step_set_arg(struct step *step, size_t index, ferry_arg arg);
/* Checks the step as the plain call would be, and keeps its command or its refusal. */
ferry_status ferry__step_check(struct step *step, struct device *device, bool *accesses_changed);

/* What a submission needs, gathered from the steps that are not empty. */
struct plan {
    const char *what;
    size_t node_count;
    struct graph_node *nodes;
    unsigned *edges;
    size_t edge_count;
    struct access *accesses;
    size_t access_count;
    struct ledger **ledgers;
    size_t ledger_count;
    struct held {
        uint64_t id;
        struct object *object;
        size_t step; /* the first to use it */
    } *held;
    size_t held_count;
};

/* On failure the plan must still be cleared. */
ferry_status ferry__plan_make(struct plan *plan, struct step *const *steps, size_t count);
void ferry__plan_clear(struct plan *plan);

#endif
