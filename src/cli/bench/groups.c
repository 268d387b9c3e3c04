/* ferry bench: its command line, and the groups that it runs. */
#include "groups.h"
#include "commands.h"
#include "harness/harness.h"
#include "report.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct group {
    const char *name;
    void (*run)(void);
    bool needs_gpu;
    const char *summary;
} group;

#define ANYWHERE(function) function, false
#ifdef HAVE_CUDA
#define ON_GPU(function) function, true
#else
#define ON_GPU(function) NULL, true
#endif

static const group groups[] = {
    {"upload", ON_GPU(bench_upload), "pageable memory to the GPU, from 4 KiB up"},
    {"download", ON_GPU(bench_download), "the same, back"},
    {"sobel", ON_GPU(bench_sobel), "a frame up, through a filter and down"},
    {"cpu-sobel", ANYWHERE(bench_cpu_sobel), "the same on the CPU device"},
    {"first", ON_GPU(bench_first), "the first call of a process"},
    {"cores", ON_GPU(bench_cores), "a process limited to 2 and to 4 cores"},
    {"footprint", ANYWHERE(bench_footprint), "pinned memory, and CPU use when idle"},
    {"launch", ON_GPU(bench_launch), "launches from 1 thread and from 8"},
    {"batch", ON_GPU(bench_batch), "batches of 16 launches"},
    {"allocate", ON_GPU(bench_allocate), "allocating and freeing"},
    {"worker", ANYWHERE(bench_worker), "posting to the worker, and calling it"},
    {"sum", ON_GPU(bench_sum), "sums of pageable and of device memory"},
    {"slices", ANYWHERE(bench_slices), "calls on a buffer that was written in 100,000 slices"},
    {"volume", ON_GPU(bench_volume), "bricks out of a 1024^3 volume, and frames of it"},
    {"wrap", ON_GPU(bench_wrap), "wrapping a stream and two pointers"},
    {"plugin", ON_GPU(bench_plugin), "a call of the frei0r plug-in, from 1 thread and from 4"},
    {"wide", ON_GPU(bench_wide), "every other call, at awkward sizes and under load"},
};

static int usage(bool asked_for)
{
    int status = show_usage(
        "Usage: ferry bench [--json] [NAME...]\n"
        "Times ferry beside its baselines, and checks the results. A NAME selects the cases that\n"
        "start with it, such as upload or upload/1MiB. The groups are:\n\n",
        asked_for);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        fprintf(asked_for ? stdout : stderr, "  %-10s %s\n", groups[i].name, groups[i].summary);
    return status;
}

static bool in_some_group(const char *name)
{
    size_t length = strcspn(name, "/");
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (strncmp(groups[i].name, name, length) == 0 && !(name[length] && groups[i].name[length]))
            return true;
    return complain("no benchmark's name starts with \"%s\"", name);
}

static void run_group(const group *chosen)
{
    /* A child leaves ferry cold: its parent has already looked for the GPU. */
    const char *obstacle = chosen->needs_gpu && !bench_asked.part ? bench_why_no_gpu() : NULL;
    if (obstacle) {
        (void)bench_begin("%s", chosen->name);
        bench_skip(obstacle);
        return;
    }
    chosen->run();
    bench_end_group(chosen->name);
}

int ferry_bench_command(int argc, char **argv)
{
    /* --part and --contender are for the processes that the harness starts. */
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"part", required_argument, NULL, 'p'},
                                            {"contender", required_argument, NULL, 'c'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'j')
            bench_asked.json = true;
        else if (option == 'p')
            bench_asked.part = optarg;
        else if (option == 'c')
            bench_asked.contender = (int)strtol(optarg, NULL, 10);
        else
            return usage(option == 'h');
    }
    bench_asked.names = argv + optind;
    bench_asked.name_count = argc - optind;
    for (int i = optind; i < argc; i++)
        if (!in_some_group(argv[i]))
            return usage(false);

    bench_output_start();
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (bench_wanted("%s", groups[i].name))
            run_group(&groups[i]);
    bench_close_device();
    bench_end_group("close");
    return bench_output_finish() ? EXIT_SUCCESS : EXIT_FAILURE;
}
