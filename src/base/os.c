#include "base/os.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_SECOND 1000000000u
#define HUGE_PAGE ((size_t)2 << 20)

void ferry__futex_wait(atomic_uint *word, unsigned expected, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_SECOND),
                               (long)(timeout_ns % NS_PER_SECOND)};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout_ns == FOREVER ? NULL : &timeout);
}

void ferry__futex_wake(atomic_uint *word, int threads)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

void ferry__mutex_lock_contended(os_mutex *mutex)
{
    /* Locks are held for about one driver call, which is less than it costs to sleep. */
    for (int spin = 0; spin < 200; spin++) {
        unsigned unlocked = 0;
        if (atomic_load_explicit(&mutex->state, memory_order_relaxed) == 0 &&
            atomic_compare_exchange_weak(&mutex->state, &unlocked, 1))
            return;
        os_pause();
    }
    while (atomic_exchange(&mutex->state, 2) != 0)
        ferry__futex_wait(&mutex->state, 2, FOREVER);
}

void ferry__condition_wait_for(os_condition *condition, os_mutex *mutex, uint64_t timeout_ns)
{
    unsigned seen = atomic_load(&condition->changes);
    condition->sleepers++;
    os_unlock(mutex);
    ferry__futex_wait(&condition->changes, seen, timeout_ns);
    os_lock(mutex);
    condition->sleepers--;
}

void ferry__condition_broadcast(os_condition *condition)
{
    if (condition->sleepers == 0)
        return;
    atomic_fetch_add(&condition->changes, 1);
    ferry__futex_wake(&condition->changes, INT_MAX);
}

void ferry__nap(uint64_t nanoseconds)
{
    nanosleep(&(struct timespec){0, (long)nanoseconds}, NULL);
}

void ferry__back_off(unsigned *round)
{
    enum { SPINS = 2048, YIELDS = 4096, NAP_NS = 50000 };
    if (*round >= SPINS + YIELDS)
        ferry__nap(NAP_NS);
    else if (++*round > SPINS)
        sched_yield();
    else
        os_pause();
}

static bool process_affinity(cpu_set_t *cores)
{
    return sched_getaffinity(getpid(), sizeof *cores, cores) == 0;
}

int ferry__thread_start(os_thread *thread, const char *name, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    /* A fault is delivered to the thread that caused it, where the host's handler should see it. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0)
        return error;

    cpu_set_t cores;
    if (process_affinity(&cores))
        pthread_setaffinity_np(*thread, sizeof cores, &cores);
    pthread_setname_np(*thread, name);
    return 0;
}

void ferry__thread_join(os_thread thread)
{
    pthread_join(thread, NULL);
}

void ferry__thread_detach(os_thread thread)
{
    pthread_detach(thread);
}

uint64_t ferry__thread_number(void)
{
    static _Atomic uint64_t threads_seen;
    static thread_local uint64_t number;
    if (number == 0)
        number = atomic_fetch_add(&threads_seen, 1) + 1;
    return number;
}

void ferry__thread_confine(unsigned share, unsigned shares)
{
    cpu_set_t cores;
    if (!process_affinity(&cores))
        return;
    if (shares > (unsigned)CPU_COUNT(&cores))
        shares = (unsigned)CPU_COUNT(&cores);
    for (unsigned core = 0, dealt = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && dealt++ % shares != share % shares)
            CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

int ferry__current_core(void)
{
    return sched_getcpu();
}

/* A container's CPU quota, in whole cores; UINT_MAX where it has none. */
static unsigned quota_cores(void)
{
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return UINT_MAX;
    unsigned long quota = 0, period = 0;
    bool limited = fscanf(file, "%lu %lu", &quota, &period) == 2 && quota > 0 && period > 0;
    fclose(file);
    return limited ? (unsigned)((quota + period - 1) / period) : UINT_MAX;
}

unsigned ferry__core_count(void)
{
    cpu_set_t cores;
    unsigned allowed =
        (unsigned)(process_affinity(&cores) ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN));
    unsigned quota = quota_cores();
    return allowed < quota ? allowed : quota;
}

size_t ferry__physical_memory(void)
{
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

size_t ferry__available_memory(void)
{
    size_t kib = ferry__physical_memory() / 1024;
    FILE *file = fopen("/proc/meminfo", "re");
    if (file) {
        char line[128];
        while (fgets(line, sizeof line, file) && sscanf(line, "MemAvailable: %zu", &kib) != 1)
            continue;
        fclose(file);
    }
    return kib * 1024;
}

uint64_t ferry__now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void *ferry__pages_map(size_t bytes)
{
    /* Huge pages need an aligned address, so map more than is needed and cut the ends off. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    if (bytes > SIZE_MAX - slack - page)
        return NULL;
    bytes = (bytes + page - 1) / page * page;
    char *mapped =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    if (slack == 0)
        return mapped;

    size_t head = -(uintptr_t)mapped % HUGE_PAGE;
    if (head > 0)
        munmap(mapped, head);
    munmap(mapped + head + bytes, slack - head);
    madvise(mapped + head, bytes, MADV_HUGEPAGE);
    return mapped + head;
}

void ferry__pages_unmap(void *pages, size_t bytes)
{
    munmap(pages, bytes);
}

void *ferry__library_open(const char *name, const char **reason)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        *reason = dlerror();
    return library;
}

void *ferry__library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

bool ferry__path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

void ferry__stay_loaded(void)
{
    Dl_info self;
    struct link_map *map;
    /* The program itself has no name here, and cannot be unloaded. */
    if (dladdr1((void *)ferry__stay_loaded, &self, (void **)&map, RTLD_DL_LINKMAP) &&
        map->l_name[0])
        dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

uint64_t ferry__process_unique_number(void)
{
    pthread_key_t key;
    return pthread_key_create(&key, NULL) == 0 ? key % 2048 : 2047;
}

void ferry__on_fork_in_child(void (*handler)(void))
{
    pthread_atfork(NULL, NULL, handler);
}
