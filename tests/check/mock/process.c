/* What happens around the calls: page guards, the heap, threads, forks, faults, crashes
 * and exit. */
#include "scenarios.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static char *uploading(size_t size)
{
    char *memory = pinned(size);
    CALL(cuMemcpyHtoDAsync_v2, on_device(size), memory, size);
    return memory;
}

static char *downloading(size_t size)
{
    char *memory = pinned(size);
    CALL(cuMemcpyDtoHAsync_v2, memory, on_device(size), size);
    return memory;
}

SCENARIO(cpu_touches_memory_in_flight)
{
    char *up = uploading(BYTES);
    REQUIRE(up[7] == 0);
    up[7] = 1;                           /* => host-race */
    REQUIRE(downloading(BYTES)[7] == 0); /* => host-race */
    REQUIRE(up[7] == 1);
    char *down = downloading(BYTES);
    SYNCHRONIZE();
    down[0] = 1;
}

SCENARIO(small_buffers_share_a_page)
{
    char *idle = pinned(4), *down = downloading(4);
    REQUIRE(*down == 0); /* => host-race */
    downloading(4);
    *idle = 1;
}

SCENARIO(system_calls_on_memory_in_flight)
{
    int zeros = open("/dev/zero", O_RDWR);
    FILE *file = tmpfile();
    REQUIRE(write(fileno(file), uploading(BYTES), BYTES) == BYTES);
    REQUIRE(read(zeros, uploading(BYTES), BYTES) == BYTES);           /* => host-race */
    REQUIRE(pread(zeros, uploading(BYTES), BYTES, 0) == BYTES);       /* => host-race */
    REQUIRE(write(fileno(file), downloading(BYTES), BYTES) == BYTES); /* => host-race */
    REQUIRE(fwrite(downloading(2 * BYTES), BYTES, 2, file) == 2);     /* => host-race */
    /* A raw system call, on a large buffer that shares a page with one in flight. */
    uploading(10000);
    struct iovec neighbour = {pinned(10000), 10000};
    CALL(cuMemcpyHtoDAsync_v2, on_device(4), pinned(4), 4);
    REQUIRE(syscall(SYS_readv, zeros, &neighbour, 1) == 10000);
}

ssize_t __read_chk(int file, void *data, size_t size, size_t room);
size_t __fread_chk(void *data, size_t room, size_t size, size_t count, FILE *file);

#define PARTS(memory) ((struct iovec[]){{&(char){0}, 1}, {memory, BYTES}})
#define MESSAGE(memory) (&(struct msghdr){.msg_iov = PARTS(memory), .msg_iovlen = 2})

SCENARIO(other_spellings_of_system_calls)
{
    FILE *stream = tmpfile();
    int file = fileno(stream), pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    REQUIRE(writev(file, PARTS(uploading(BYTES)), 2) > BYTES);
    REQUIRE(writev(file, PARTS(downloading(BYTES)), 2) > BYTES);             /* => host-race */
    REQUIRE(pwritev(file, PARTS(downloading(BYTES)), 2, 0) > BYTES);         /* => host-race */
    REQUIRE(pwritev2(file, PARTS(downloading(BYTES)), 2, -1, 0) > BYTES);    /* => host-race */
    REQUIRE(fwrite_unlocked(downloading(2 * BYTES), BYTES, 2, stream) == 2); /* => host-race */
    rewind(stream);
    REQUIRE(readv(file, PARTS(uploading(BYTES)), 2) > BYTES);                    /* => host-race */
    REQUIRE(preadv64(file, PARTS(uploading(BYTES)), 2, 0) > BYTES);              /* => host-race */
    REQUIRE(__read_chk(file, uploading(BYTES), BYTES, BYTES) == BYTES);          /* => host-race */
    REQUIRE(__fread_chk(uploading(BYTES), BYTES, BYTES, 1, stream) == 1);        /* => host-race */
    REQUIRE(sendmsg(pair[0], MESSAGE(downloading(BYTES)), 0) > BYTES);           /* => host-race */
    REQUIRE(recvmsg(pair[1], MESSAGE(uploading(BYTES)), 0) > BYTES);             /* => host-race */
    REQUIRE(sendto(pair[0], downloading(BYTES), BYTES, 0, NULL, 0) == BYTES);    /* => host-race */
    REQUIRE(recvfrom(pair[1], uploading(BYTES), BYTES, 0, NULL, NULL) == BYTES); /* => host-race */
}

static void *register_and_upload(void *memory)
{
    CALL(cuMemHostRegister_v2, memory, 4 * BYTES);
    CALL(cuMemcpyHtoDAsync_v2, on_device(4 * BYTES), memory, 4 * BYTES);
    return memory;
}

SCENARIO(registered_memory_freed_in_flight)
{
    void *memory = register_and_upload(malloc(4 * BYTES));
    CALL(cuMemHostUnregister, memory);
    free(memory);
    free(register_and_upload(aligned_alloc(BYTES, 4 * BYTES))); /* => host-free-race */
    memory = mmap(NULL, 4 * BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(register_and_upload(memory), 4 * BYTES); /* => host-free-race */
}

SCENARIO(heap_blocks_have_a_size)
{
    CUdeviceptr memory = on_device(2 * BYTES);
    void *blocks[] = {calloc(N, 4), realloc(malloc(8), BYTES), NULL};
    REQUIRE(posix_memalign(&blocks[2], 64, BYTES) == 0);
    CALL(cuMemcpyDtoH_v2, blocks[0], memory, BYTES);
    CALL(cuMemcpyDtoH_v2, blocks[0], memory, BYTES + 1); /* => copy-out-of-range */
    CALL(cuMemcpyDtoH_v2, blocks[1], memory, BYTES + 1); /* => copy-out-of-range */
    CALL(cuMemcpyHtoD_v2, memory, blocks[2], BYTES + 1); /* => copy-out-of-range */

    CUstream stream = new_stream();
    CUgraph graph = new_handle();
    CUgraphExec executable = new_handle();
    CALL(cuStreamBeginCapture_v2, stream);
    CALL(cuMemcpyHtoDAsync_v2, memory, blocks[0], BYTES, stream);
    CALL(cuStreamEndCapture, stream, &graph);
    CALL(cuGraphInstantiateWithParams, &executable, graph);
    for (int i = 0; i < 3; i++)
        free(blocks[i]);
    CALL(cuGraphLaunch, executable); /* => stale-graph-address */
}

SCENARIO(data_is_remembered_among_many_small_blocks)
{
    enum { SMALL_BLOCKS = 300000 };
    static void *small[SMALL_BLOCKS];
    void *data = malloc(BYTES);
    for (int i = 0; i < SMALL_BLOCKS; i++)
        small[i] = malloc(100);
    CALL(cuMemcpyDtoH_v2, data, on_device(2 * BYTES), BYTES + 1); /* => copy-out-of-range */
    for (int i = 0; i < SMALL_BLOCKS; i++)
        free(small[i]);
    free(data);
}

SCENARIO(freed_address_taken_over_by_mmap)
{
    char *memory = pinned(BYTES);
    CALL(cuMemFreeHost, memory);
    REQUIRE(mmap(memory, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            memory);
    CALL(cuMemcpyHtoD_v2, on_device(BYTES), memory, BYTES);
}

static sigjmp_buf recovered;

static void recover(int number)
{
    siglongjmp(recovered, number);
}

SCENARIO(program_keeps_its_own_fault_handler)
{
    volatile char *forbidden = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (volatile int round = 0; round < 3; round++) {
        signal(SIGSEGV, recover);
        downloading(BYTES);
        if (sigsetjmp(recovered, 1) == 0) {
            *forbidden = 1;
            abort();
        }
    }
    REQUIRE(*downloading(BYTES) == 0); /* => host-race */
}

/* A sanitizer's wrappers have large frames, and may block every signal around a handler. */
static bool is_sanitized(void)
{
    const char *sanitizers = getenv("FERRY_SANITIZE");
    return sanitizers && *sanitizers;
}

/* As small as language runtimes make it, and above a page that shows any overrun. */
static void use_signal_stack(void)
{
    size_t page = (size_t)getpagesize();
    size_t size = (size_t)sysconf(_SC_MINSIGSTKSZ) + (is_sanitized() ? 65536 : 2048);
    char *memory =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mprotect(memory, page, PROT_NONE) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL) == 0);
}

static void recover_with_mask(int number)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    REQUIRE(sigismember(&blocked, SIGUSR1) && (is_sanitized() || !sigismember(&blocked, SIGUSR2)));
    recover(number);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int descend(const volatile char *above)
{
    volatile char frame[256] = {*above};
    return *above ? 0 : descend(frame) + frame[1];
}

SCENARIO(program_handles_its_own_stack_overflow)
{
    struct sigaction action = {.sa_handler = recover_with_mask, .sa_flags = SA_ONSTACK};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, NULL);
    use_signal_stack();
    REQUIRE(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    REQUIRE(*downloading(BYTES) == 0); /* => host-race */
    downloading(BYTES);
    if (sigsetjmp(recovered, 1) == 0) {
        descend("");
        abort();
    }
    REQUIRE(*downloading(BYTES) == 0); /* => host-race */
}

SCENARIO(thread_that_blocks_every_signal)
{
    sigset_t all, blocked;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    REQUIRE(*downloading(BYTES) == 0); /* => host-race */
    sigprocmask(SIG_BLOCK, &all, &blocked);
    REQUIRE(*downloading(BYTES) == 0); /* => host-race */
    REQUIRE(sigismember(&blocked, SIGTERM));
}

SCENARIO(findings_survive_a_crash)
{
    CUdeviceptr data = on_device(BYTES);
    char result[BYTES];
    LAUNCH(produce, N, NULL, &data);
    CALL(cuMemcpyDtoH_v2, result, data, N);  /* => short-download */
    CALL(cuMemsetD8_v2, data, 0, 4 * BYTES); /* => copy-out-of-range */
    signal(SIGSEGV, SIG_DFL);
    downloading(BYTES);
    raise(SIGSEGV);
}

SCENARIO(crash_on_device_memory)
{
    *(volatile char *)on_device(BYTES) = 1; /* => device-pointer */
}

SCENARIO(crash_in_the_driver_before_any_callback)
{
    CUstream stream = new_stream();
    CALL(cuStreamDestroy_v2, stream);
    mock_read_handle(stream); /* => use-after-destroy */
}

SCENARIO(driver_call_in_a_forked_child)
{
    if (fork() == 0)
        _exit(cuCtxSetCurrent(NULL)); /* => cuda-after-fork */
    int status;
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
}

SCENARIO(driver_call_of_a_library_in_a_forked_child)
{
    if (fork() == 0)
        _exit(library_set_context()); /* => cuda-after-fork */
    int status;
    REQUIRE(wait(&status) > 0 && WEXITSTATUS(status) == CUDA_ERROR_NOT_INITIALIZED);
}

/* Its pointer comes after more stale words than an event has room for. */
SCENARIO(pointer_at_the_end_of_a_large_struct)
{
    static struct mock_kernel gather = {"gather", {200 * sizeof(uint64_t)}};
    uint64_t words[200];
    for (int i = 0; i < 200; i++)
        words[i] = (uintptr_t)&words[i];
    char *result = pinned(BYTES);
    words[199] = (uintptr_t)result;
    CALL(cuMemcpyDtoHAsync_v2, result, on_device(BYTES), BYTES);
    /* A kernel that is given mapped memory may tell the CPU that the copy has ended. */
    LAUNCH(gather, N, NULL, words);
    REQUIRE(*result == 0);
}

SCENARIO(uploaded_struct_holds_a_host_pointer)
{
    void *matrix[] = {NULL, malloc(BYTES)};
    CUdeviceptr copy = on_device(sizeof matrix);
    CALL(cuMemcpyHtoD_v2, copy, matrix, sizeof matrix);
    mock_stalled = true;
    LAUNCH(produce, 1, NULL, &copy); /* => host-pointer */
    FAIL(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
    free(matrix[1]);
}

SCENARIO(fault_is_traced_to_its_launch)
{
    CUdeviceptr data = on_device(BYTES);
    LAUNCH(produce, N, NULL, &data);
    mock_stalled = true;
    LAUNCH(produce, N, NULL, &data); /* => kernel-fault */
    LAUNCH(produce, N, NULL, &(CUdeviceptr){0});
    FAIL(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
    FAIL(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemFree_v2, data);
}

SCENARIO(stack_memory_reaches_a_kernel)
{
    float data[N];
    mock_stalled = true;
    LAUNCH(produce, N, NULL, &(float *){data}); /* => host-pointer */
    FAIL(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize, NULL);
}

SCENARIO(call_in_a_forked_child)
{
    char *memory = downloading(BYTES);
    if (fork() == 0) {
        *memory = 1;
        RUNTIME(cudaErrorInitializationError, cudaFree_v3020, memory);
        RUNTIME(cudaErrorInitializationError, cudaMalloc_v3020, NULL, 1); /* => cuda-after-fork */
        _exit(0);
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

static void free_late(void)
{
    RUNTIME(cudaErrorCudartUnloading, cudaFree_v3020, NULL);
}

SCENARIO(late_free_that_ends_the_process)
{
    RUNTIME(cudaErrorCudartUnloading, cudaFree_v3020, NULL); /* => cuda-during-exit */
    _exit(1);
}

SCENARIO(late_free_that_is_ignored)
{
    atexit(free_late);
    exit(5);
}

static void *work_on_own_stream(void *context)
{
    mock_current = context;
    CUdeviceptr data = on_device(BYTES);
    for (int i = 0; i < 200; i++)
        LAUNCH(produce, N, CU_STREAM_PER_THREAD, &data);
    return NULL;
}

SCENARIO(threads_come_and_go)
{
    for (int round = 0; round < 10; round++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            REQUIRE(pthread_create(&threads[i], NULL, work_on_own_stream, mock_current) == 0);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

static void overrun(CUdeviceptr memory)
{
    CALL(cuMemsetD8_v2, memory, 0, BYTES + 1);
}

/* Both calls have the same depth and the same innermost frames. */
SCENARIO(callers_are_told_apart)
{
    CUdeviceptr memory = on_device(BYTES);
    for (int round = 0; round < 2; round++) {
        overrun(on_device(2 * BYTES));
        overrun(round ? memory : on_device(2 * BYTES)); /* THE CALLER */
    }
}

static long resident_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Unlike the real driver, this one never gives out a handle or an address twice. */
SCENARIO(long_run)
{
    enum { ROUNDS = 200000 };
    CUstream other = new_stream();
    CUdeviceptr out = on_device(BYTES);
    for (int round = 1; round <= ROUNDS; round++) {
        CUdeviceptr data = (1ull << 40) + (CUdeviceptr)round * BYTES;
        CUstream stream = new_stream();
        CUevent done = new_event();
        CALL(cuMemAllocAsync, &data, BYTES, stream);
        LAUNCH(produce, N, stream, &data);
        CALL(cuEventRecord, done, stream);
        CALL(cuStreamWaitEvent, other, done);
        LAUNCH(consume, N, other, &data, &out);
        CALL(cuMemFreeAsync, data, other);
        CALL(cuEventDestroy_v2, done);
        CALL(cuStreamDestroy_v2, stream);
        if (round == ROUNDS / 10 || round == ROUNDS)
            printf("%ld\n", resident_kib());
    }
}
