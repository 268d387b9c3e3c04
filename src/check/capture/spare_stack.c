/* A stack for the checker's work in a signal handler. The one that a program sets aside for signals
 * may hold little more than the signal's own frame. */
#include "check/capture/capture.h"

#include <signal.h>
#include <sys/mman.h>

enum { SPARE_STACK = 8 << 20 };

/* Unlike swapcontext, this leaves a frame by which the unwinder finds the stack that it left. */
[[gnu::visibility("hidden")]] void call_at(void *argument, void (*work)(void *), void *top);

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".type call_at, %function\n"
        "call_at:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbp\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa %rbp, 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        "mov x29, sp\n"
        ".cfi_def_cfa x29, 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size call_at, . - call_at\n"
        ".popsection");

void call_with_room(void (*work)(void *), void *argument, const ucontext_t *context)
{
    bool on_signal_stack = ID(context) - ID(context->uc_stack.ss_sp) < context->uc_stack.ss_size;
    char *stack = MAP_FAILED;
    if (on_signal_stack)
        stack = mmap(NULL, SPARE_STACK, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        work(argument);
        return;
    }
    /* The kernel would take the signal stack for free, and put another signal over this one. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    call_at(argument, work, stack + SPARE_STACK);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    munmap(stack, SPARE_STACK);
}
