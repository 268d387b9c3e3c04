/* Tests that each need a process of their own. The program forks for each, before anything has
 * touched ferry or CUDA, and takes a pattern to run only some. A failed assertion ends the child.
 * None of this needs ferry to be linked. */
#ifndef FERRY_TESTS_ISOLATED_H
#define FERRY_TESTS_ISOLATED_H

#include "support/harness.h"

#ifdef __cplusplus
extern "C" {
#endif

void isolated_register(const char *name, void (*function)(void));
#define ISOLATED_TEST(name)                                                                        \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        isolated_register(#name, name);                                                            \
    }                                                                                              \
    static void name(void)

/* Runs a function in a child, which then calls exit(0) and is killed if it hangs. Gives its exit
 * status, or 128 and the signal. */
int run_in_child(void (*function)(void));

[[noreturn]] void skip_process(const char *reason);

/* The name of the first or the second device in $FERRY_TEST_DEVICES. */
const char *device_name(int index);
bool devices_are_gpus(void);

/* Counts the entries of a folder such as /proc/self/fd. */
size_t count_entries(const char *folder);

#ifdef __cplusplus
}
#endif

#endif
