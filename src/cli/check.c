/* ferry check: options, output files and the exit status. */
#include "cli/commands.h"

#include "check/report/replay.h"
#include "check/report/run.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { STATUS_FINDINGS = 1, STATUS_TROUBLE = 2, STATUS_NOT_CHECKED = 3 };

static const char usage[] =
    "Usage: ferry check [OPTIONS] -- PROGRAM [ARGUMENTS...]\n"
    "       ferry check [OPTIONS] --replay FILE\n"
    "\n"
    "Explains the host-side mistakes of a CUDA program, which needs no rebuild.\n"
    "Compile with -g to get source lines.\n"
    "\n"
    "  --log-file FILE      write findings and the summary here, not to standard error\n"
    "  --json FILE          also write them as JSON\n"
    "  --fail-on LEVEL      fail on any \"warning\" (the default), or only on an \"error\"\n"
    "  --suppressions FILE  hide findings by rule, library or function; may be repeated\n"
    "  --record FILE        save the program's CUDA calls\n"
    "  --replay FILE        check saved calls, without a GPU\n"
    "  -h, --help           show this text\n"
    "\n"
    "The exit status is the program's if it fails. Otherwise it is 1 for findings,\n"
    "2 for a bad option or file, 3 if the program could not be checked, or else 0.\n";

enum file { SUPPRESSIONS, REPLAY, RECORD, LOG, JSON, FILES };

struct options {
    const char *paths[FILES];
    LIST(const char *) named; /* every file on the command line, the program too */
    struct suppressions suppressions;
    bool errors_only, help;
    char **command;
};

static bool take_option(struct options *options, int option, const char *word,
                        struct problem *problem)
{
    if (option < FILES)
        LIST_ADD(options->named, options->paths[option] = optarg);
    switch (option) {
    case SUPPRESSIONS:
        return suppressions_read(&options->suppressions, optarg, problem);
    case 'f':
        options->errors_only = strcmp(optarg, "error") == 0;
        return options->errors_only || strcmp(optarg, "warning") == 0 ||
               problem_set(problem, "--fail-on takes \"error\" or \"warning\", not \"%s\"", optarg);
    case 'h':
        options->help = true;
        return true;
    case ':':
        return problem_set(problem, "%s needs a value", word);
    case '?':
        return problem_set(problem, "there is no option %s; see `ferry check --help`", word);
    default:
        return true;
    }
}

static bool parse(struct options *options, int argc, char **argv, struct problem *problem)
{
    static const struct option known[] = {
        {"suppressions", required_argument, NULL, SUPPRESSIONS},
        {"replay", required_argument, NULL, REPLAY},
        {"record", required_argument, NULL, RECORD},
        {"log-file", required_argument, NULL, LOG},
        {"json", required_argument, NULL, JSON},
        {"fail-on", required_argument, NULL, 'f'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    optind = 0;
    for (int word = 1, option; (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         word = optind)
        if (!take_option(options, option, argv[word], problem))
            return false;
    options->command = optind < argc ? argv + optind : NULL;
    if (options->command)
        LIST_ADD(options->named, options->command[0]);
    if (options->paths[REPLAY] && (options->command || options->paths[RECORD]))
        return problem_set(problem, "--replay takes neither a program nor --record");
    return options->command || options->paths[REPLAY] || options->help ||
           problem_set(problem,
                       "name a program to check, as in `ferry check -- ./app`, or use --replay");
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Writing an output would destroy an input, the program or another output. */
static bool outputs_are_distinct(const struct options *options, struct problem *problem)
{
    for (enum file output = RECORD; output < FILES; output++) {
        const char *path = options->paths[output];
        for (EACH(other, options->named))
            if (path && *other != path && same_file(path, *other))
                return problem_set(problem, "%s is named twice, and would be overwritten", path);
    }
    return true;
}

static bool open_output(const char *path, FILE **file, struct problem *problem)
{
    return !path || (*file = fopen(path, "we")) ||
           problem_set(problem, "cannot write %s: %s", path, strerror(errno));
}

static bool close_output(const char *path, FILE *file, struct problem *problem)
{
    if (!file)
        return true;
    bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) ||
           problem_set(problem, "cannot write %s: %s", path, strerror(errno));
}

static int status_of(const struct options *options, const struct report *report)
{
    if (options->command && report->status != 0)
        return report->status;
    if (report->errors > 0 || (report->warnings > 0 && !options->errors_only))
        return STATUS_FINDINGS;
    return *report->not_checked ? STATUS_NOT_CHECKED : 0;
}

static void write_json(const struct report *report, FILE *file)
{
    json_t *document = report_to_json(report);
    json_dumpf(document, file, JSON_INDENT(2));
    fputc('\n', file);
    json_decref(document);
}

/* Sets the problem only if something goes wrong. */
static int check(const struct options *options, struct run *run, struct problem *problem)
{
    FILE *log = NULL, *json = NULL;
    int status = 0;
    if (outputs_are_distinct(options, problem) && open_output(options->paths[LOG], &log, problem) &&
        open_output(options->paths[JSON], &json, problem) &&
        /* Two spellings of a new file's name show as one file only once it exists. */
        outputs_are_distinct(options, problem)) {
        struct report report;
        report_begin(&report, log ? log : stderr, &options->suppressions);
        bool done = options->command ? run_program(run, &report, problem)
                                     : replay(options->paths[REPLAY], &report, problem);
        if (done || run->ran) {
            report_end(&report);
            if (json)
                write_json(&report, json);
            status = status_of(options, &report);
        }
        report_free(&report);
    }
    close_output(options->paths[LOG], log, problem);
    close_output(options->paths[JSON], json, problem);
    return run->failure_status ? run->failure_status : status;
}

/* Ends as the program did, so that a shell or a test runner sees the same thing. */
static void die_by(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the core that matters is the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

int ferry_check_command(int argc, char **argv)
{
    /* A finding goes out in one piece, between the program's own lines. */
    setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
    struct options options = {0};
    struct problem problem = {""};
    struct run run = {0};
    int status = 0;
    if (parse(&options, argc, argv, &problem)) {
        run = (struct run){options.command, options.paths[RECORD]};
        if (options.help)
            fputs(usage, stdout);
        else
            status = check(&options, &run, &problem);
    }
    LIST_FREE(options.named);
    suppressions_free(&options.suppressions);
    if (*problem.text) {
        fputs("ferry check: ", stderr);
        put_plain(problem.text, stderr);
        fputc('\n', stderr);
    }
    fflush(stderr);
    if (run.signal)
        die_by(run.signal);
    return *problem.text && status == 0 ? STATUS_TROUBLE : status;
}
