#include "check/report/run.h"

#include "base/os.h"
#include "check/report/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define INJECTED_LIBRARY "libferry-check.so"
#define PRELOADED_LIBRARY "libferry-check-preload.so"

enum { POLL_NS = 50 * 1000 * 1000 };

struct session {
    char libraries[PATH_MAX], folder[PATH_MAX];
    FILE *messages;
};

struct path {
    char text[PATH_MAX + 64];
};

static struct path path_in(const char *folder, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static bool find_libraries(struct session *session, struct problem *problem)
{
    static const char *const from_program[] = {"../lib", FERRY_LIBRARIES_FROM_PROGRAMS};
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return problem_set(problem, "cannot find this program's own file: %s", strerror(errno));
    *strrchr(program, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(from_program); i++)
        if (realpath(path_in(program, from_program[i]).text, session->libraries) &&
            ferry__path_exists(path_in(session->libraries, INJECTED_LIBRARY).text))
            return true;
    return problem_set(problem,
                       "there is no " INJECTED_LIBRARY
                       " in %s/%s: it is built only where the CUDA toolkit "
                       "has CUPTI, and without it only --replay works",
                       program, FERRY_LIBRARIES_FROM_PROGRAMS);
}

static bool make_folder(struct session *session, struct problem *problem)
{
    const char *temporary = getenv("TMPDIR");
    struct path pattern =
        path_in(temporary && *temporary ? temporary : "/tmp", "ferry-check-XXXXXX");
    if (!mkdtemp(pattern.text) || !realpath(pattern.text, session->folder))
        return problem_set(problem, "cannot make %s: %s", pattern.text, strerror(errno));
    session->messages = fopen(path_in(session->folder, MESSAGES_FILE).text, "w+e");
    FILE *totals = fopen(path_in(session->folder, TOTALS_FILE).text, "we");
    bool written = totals && fwrite(&(struct totals){0}, sizeof(struct totals), 1, totals) == 1;
    if ((totals && fclose(totals) != 0) || !written || !session->messages)
        return problem_set(problem, "cannot write in %s: %s", session->folder, strerror(errno));
    return true;
}

static void remove_folder(struct session *session)
{
    static const char *const files[] = {MESSAGES_FILE, TOTALS_FILE, PRELOADED_LIBRARY};
    if (session->messages)
        fclose(session->messages);
    for (size_t i = 0; *session->folder && i < COUNT_OF(files); i++)
        unlink(path_in(session->folder, files[i]).text);
    rmdir(session->folder);
}

static void prepend_to_variable(const char *name, const char *item)
{
    const char *old = getenv(name);
    char *value;
    if (asprintf(&value, "%s%s%s", item, old && *old ? ":" : "", old ? old : "") < 0)
        out_of_memory();
    setenv(name, value, 1);
    free(value);
}

static bool set_environment(const struct session *session, struct problem *problem)
{
    /* LD_PRELOAD is split at spaces and colons, and has no way to quote them. */
    struct path preloaded = path_in(session->libraries, PRELOADED_LIBRARY);
    if (strpbrk(preloaded.text, " :")) {
        struct path link = path_in(session->folder, PRELOADED_LIBRARY);
        if (strpbrk(link.text, " :") || symlink(preloaded.text, link.text) != 0)
            return problem_set(problem,
                               "cannot preload %s: set TMPDIR to a path without spaces or colons",
                               preloaded.text);
        preloaded = link;
    }
    prepend_to_variable("LD_PRELOAD", preloaded.text);
    /* AddressSanitizer otherwise refuses to run unless it is loaded first. */
    prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    setenv("CUDA_INJECTION64_PATH", path_in(session->libraries, INJECTED_LIBRARY).text, 1);
    setenv(FOLDER_VARIABLE, session->folder, 1);
    unsetenv(RECORDING_VARIABLE);
    return true;
}

static bool begin_recording(const char *path, struct problem *problem)
{
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        return problem_set(problem, "cannot record to %s: it is not a regular file", path);
    char absolute[PATH_MAX];
    if (!recording_begin(path) || !realpath(path, absolute))
        return problem_set(problem, "cannot write %s: %s", path, strerror(errno));
    setenv(RECORDING_VARIABLE, absolute, 1);
    return true;
}

static void read_messages(struct session *session, struct report *report)
{
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, session->messages)) > 0;) {
        if (line[length - 1] != '\n') { /* the rest is on its way */
            fseek(session->messages, -length, SEEK_CUR);
            break;
        }
        report_deliver(report, json_loads(line, 0, NULL));
    }
    clearerr(session->messages);
    free(line);
}

/* Returns the program's wait status. */
static int follow(struct session *session, pid_t child, const sigset_t *signals,
                  struct report *report)
{
    for (;;) {
        siginfo_t signal;
        int number = sigtimedwait(signals, &signal, &(struct timespec){0, POLL_NS});
        /* What the terminal sends reaches the program by itself. */
        bool was_sent = number > 0 && signal.si_code <= 0 && signal.si_pid != getpid();
        if (was_sent && number != SIGCHLD && signal.si_pid != child)
            kill(child, number);
        int status;
        bool ended = waitpid(child, &status, WNOHANG) == child;
        read_messages(session, report);
        if (ended)
            return status;
    }
}

static bool spawn_and_follow(struct session *session, struct run *run, struct report *report,
                             struct problem *problem)
{
    /* These stay blocked afterwards, so that a second Ctrl-C does not cost the summary. */
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t signals, before;
    sigfillset(&signals);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        sigdelset(&signals, kept[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &before);
    pid_t child;
    int error = posix_spawnp(&child, run->command[0], NULL, &attributes, run->command, environ);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) {
        run->failure_status = error == ENOENT ? 127 : 126;
        return problem_set(problem, "cannot run %s: %s", run->command[0], strerror(error));
    }
    int status = follow(session, child, &signals, report);
    run->ran = true;
    run->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    report->status = run->signal ? 128 + run->signal : WEXITSTATUS(status);
    return true;
}

static void read_totals(const struct session *session, struct report *report)
{
    FILE *file = fopen(path_in(session->folder, TOTALS_FILE).text, "re");
    if (!file || fread(&report->totals, sizeof report->totals, 1, file) != 1)
        report_not_checked(report, "the checker's temporary folder was removed during the run");
    if (file)
        fclose(file);
    if (report->totals.messages_lost)
        report_not_checked(report, "some findings could not be written to the temporary folder");
    /* The driver says nothing if it cannot load the library, so try that here. */
    const char *reason = NULL;
    if (report->totals.processes == 0 && !*report->not_checked &&
        !ferry__library_open(path_in(session->libraries, INJECTED_LIBRARY).text, &reason))
        report_not_checked(report, reason);
}

bool run_program(struct run *run, struct report *report, struct problem *problem)
{
    struct session session = {0};
    bool done = find_libraries(&session, problem) && make_folder(&session, problem) &&
                set_environment(&session, problem) &&
                (!run->recording || begin_recording(run->recording, problem)) &&
                spawn_and_follow(&session, run, report, problem);
    if (done)
        read_totals(&session, report);
    errno = (int)report->totals.recording_error;
    if (done && run->recording && (errno || !recording_end(run->recording, report->status)))
        done = problem_set(problem, "cannot finish %s: %s", run->recording, strerror(errno));
    remove_folder(&session);
    return done;
}
