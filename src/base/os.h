/* Threads, time, pages and shared libraries: what ferry asks of the operating system. */
#ifndef FERRY_BASE_OS_H
#define FERRY_BASE_OS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64
#define FOREVER UINT64_MAX

/* All zeros is an unlocked mutex, so objects and statics need no set-up. */
typedef struct os_mutex {
    atomic_uint state; /* 0: free, 1: held, 2: held, and a thread may be asleep on it */
} os_mutex;

__attribute__((cold)) void ferry__mutex_lock_contended(os_mutex *mutex);
void ferry__futex_wake(atomic_uint *word, int threads);
/* Sleeps while `word` is `expected`, for at most `timeout_ns`. May return early. */
void ferry__futex_wait(atomic_uint *word, unsigned expected, uint64_t timeout_ns);

static inline void os_lock(os_mutex *mutex)
{
    unsigned unlocked = 0;
    if (!atomic_compare_exchange_strong(&mutex->state, &unlocked, 1))
        ferry__mutex_lock_contended(mutex);
}

static inline void os_unlock(os_mutex *mutex)
{
    if (atomic_exchange(&mutex->state, 0) == 2)
        ferry__futex_wake(&mutex->state, 1);
}

/* A condition variable for os_mutex; all zeros is ready for use. Both calls need the mutex held. */
typedef struct os_condition {
    atomic_uint changes;
    unsigned sleepers;
} os_condition;

void ferry__condition_wait_for(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns);
#define ferry__condition_wait(condition, mutex) ferry__condition_wait_for(condition, mutex, FOREVER)
void ferry__condition_broadcast(os_condition *condition);

/* Tells the core that this is a spin loop. */
static inline void os_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* One round of a polling loop: spins at first, then yields, then naps. Start `round` at zero. On a
 * busy core a yield costs a whole time slice, so the spins outlast a usual wait. */
void ferry__back_off(unsigned *round);
void ferry__nap(uint64_t nanoseconds);

typedef pthread_t os_thread;

/* Starts a thread that takes no signals and may use every core of the process, whatever the
 * caller is bound to. Returns 0 or an errno value. */
int ferry__thread_start(os_thread *thread, const char *name, void *(*run)(void *), void *argument);
void ferry__thread_join(os_thread thread);
void ferry__thread_detach(os_thread thread);
/* Counts from 1 and is never reused, unlike the system's thread ids. */
uint64_t ferry__thread_number(void);

/* Deals the process's cores out into shares, and keeps this thread to one of them. */
void ferry__thread_confine(unsigned share, unsigned shares);
/* The one that this thread is on, or was a moment ago; negative if the system does not say. */
int ferry__current_core(void);

/* Cores that the process may keep busy, given its affinity and its control group's quota. */
unsigned ferry__core_count(void);
size_t ferry__physical_memory(void);
/* What could be had without swapping, the file cache included. */
size_t ferry__available_memory(void);
uint64_t ferry__now_ns(void);

/* Zeroed memory in whole pages, huge ones where the system allows. NULL when there is none. */
void *ferry__pages_map(size_t bytes);
void ferry__pages_unmap(void *pages, size_t bytes);

/* Returns NULL and the loader's reason on failure. The library stays loaded for good. */
void *ferry__library_open(const char *name, const char **reason);
void *ferry__library_symbol(void *library, const char *name);
bool ferry__path_exists(const char *path);

/* Keeps the library or plug-in that holds this code in memory, whatever dlclose is asked. */
void ferry__stay_loaded(void);
/* A number below 2048 that no other copy of ferry in the process gets. */
uint64_t ferry__process_unique_number(void);

void ferry__on_fork_in_child(void (*handler)(void));

#endif
