/* ferry info: the devices, found without opening any. */
#include "commands.h"
#include "report.h"

#include <ferry/ferry.h>

#include <stdio.h>
#include <stdlib.h>

/* A line of this file would explain nothing to the reader of a message. */
#define NOWHERE ((ferry_site){0})

static const char usage[] = "Usage: ferry info\n"
                            "Lists the devices and their limits, or says why there is no GPU.\n";

static void print_gpu(const ferry_device_info *info)
{
    static const char *const modes[] = {
        [FERRY_COMPUTE_SHARED] = "shared",
        [FERRY_COMPUTE_EXCLUSIVE] = "exclusive (one process at a time)",
        [FERRY_COMPUTE_PROHIBITED] = "prohibited (no process may use it)",
    };
    printf("  multiprocessors  %u, of compute capability %d.%d\n", info->processors,
           info->compute_capability / 10, info->compute_capability % 10);
    printf("  driver           CUDA %d.%d\n", info->driver_version / 1000,
           info->driver_version % 1000 / 10);
    printf("  compute mode     %s\n", modes[info->compute_mode]);
    printf("  maps host memory %s\n", info->can_map ? "yes" : "no");
    printf("  largest block    %u threads, %zu KiB of shared memory\n", info->max_block_threads,
           info->max_shared_bytes >> 10);
    printf("  largest texture  %zu x %zu, or %zu x %zu x %zu\n", info->max_texture_2d[0],
           info->max_texture_2d[1], info->max_texture_3d[0], info->max_texture_3d[1],
           info->max_texture_3d[2]);
}

static bool print_device(const char *name)
{
    ferry_device_info info = {.size = sizeof info};
    if (!succeeded(ferry_device_describe_at(NOWHERE, name, &info)))
        return false;
    printf("\n%s: %s\n", info.name, info.model);
    printf("  memory           %.1f GiB\n", (double)info.memory_bytes / (1 << 30));
    if (info.is_gpu)
        print_gpu(&info);
    else
        printf("  cores            %u\n", info.processors);
    return true;
}

int ferry_info_command(int argc, char **argv)
{
    if (argc > 1)
        return show_usage(usage, asks_for_help(argv[1]));

    printf("ferry %s\n", ferry_version());
    int gpus = 0;
    ferry_status status = ferry_gpu_count_at(NOWHERE, &gpus);
    if (status != FERRY_OK)
        printf("\nno GPU: %s\n", ferry_error_message());

    /* A machine without a GPU is in order. One whose driver does not work is not. */
    bool healthy = status == FERRY_OK || status == FERRY_NO_DEVICE;
    for (int i = 0; i < gpus; i++) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%d", i);
        healthy &= print_device(name);
    }
    healthy &= print_device("cpu:0");

    ferry_device_info chosen = {.size = sizeof chosen};
    if (healthy && (healthy = succeeded(ferry_device_describe_at(NOWHERE, "auto", &chosen))))
        printf("\nauto is %s\n", chosen.name);
    return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
