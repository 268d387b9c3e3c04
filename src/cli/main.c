#include "commands.h"
#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] = "Usage: ferry COMMAND [ARGUMENT...]\n"
                            "\n"
                            "  info       list the devices, or say why there is no GPU\n"
                            "  bench      time ferry beside plain CUDA on this machine\n"
                            "  check      explain the host-side mistakes of any CUDA program\n"
                            "  --version  print the version\n"
                            "\n"
                            "`ferry COMMAND --help` says more.\n";

static int run(int argc, char **argv)
{
    if (strcmp(argv[0], "info") == 0)
        return ferry_info_command(argc, argv);
    if (strcmp(argv[0], "bench") == 0)
        return ferry_bench_command(argc, argv);
    if (strcmp(argv[0], "check") == 0)
        return ferry_check_command(argc, argv);
    if (strcmp(argv[0], "--version") == 0) {
        printf("ferry %s\n", ferry_version());
        return EXIT_SUCCESS;
    }
    bool asked_for_help = asks_for_help(argv[0]) || strcmp(argv[0], "help") == 0;
    if (!asked_for_help)
        complain("there is no command \"%s\"", argv[0]);
    return show_usage(usage, asked_for_help);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return show_usage(usage, false);
    int status = run(argc - 1, argv + 1);
    return output_complete() ? status : EXIT_FAILURE;
}
