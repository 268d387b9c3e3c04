/* Seeded fuzzing of what the checker reads: recordings, the events in them, and suppressions. */
#include "check/report/recording.h"
#include "check/report/replay.h"
#include "check/rules/checker.h"
#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct text {
    char bytes[1 << 15];
    size_t length;
};

/* A file that exists only in memory. */
static struct scratch {
    int file;
    char path[32];
} scratch;

static int open_scratch(void **)
{
    scratch.file = memfd_create("scratch", 0);
    snprintf(scratch.path, sizeof scratch.path, "/proc/self/fd/%d", scratch.file);
    return scratch.file < 0;
}

static void load(struct text *text, const char *path)
{
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    text->length = fread(text->bytes, 1, sizeof text->bytes, file);
    assert_true(feof(file));
    fclose(file);
}

static void store_damaged(const struct text *original, uint64_t *seed)
{
    static const char likely[] = "\"{}[],:=#*\\09-e.\n\r \t\xff";
    struct text text = *original;
    for (uint64_t edits = 1 + below(seed, 3); edits > 0 && text.length > 0; edits--) {
        size_t at = below(seed, text.length), cut = smaller(1 + below(seed, 40), text.length - at);
        if (below(seed, 2)) {
            text.bytes[at] = likely[below(seed, sizeof likely)];
        } else {
            text.length -= cut;
            memmove(text.bytes + at, text.bytes + at + cut, text.length - at);
        }
    }
    assert_int_equal(ftruncate(scratch.file, 0), 0);
    assert_int_equal(pwrite(scratch.file, text.bytes, text.length, 0), text.length);
}

/* The findings, or NULL if the file is refused, in which case nothing may have been shown. */
static json_t *findings_of(const char *path)
{
    FILE *log = fopen("/dev/null", "we");
    struct suppressions none = {0};
    struct report report;
    struct problem problem = {""};
    report_begin(&report, log, &none);
    bool whole = replay(path, &report, &problem);
    if (whole)
        report_end(&report);
    else
        assert_true(strstr(problem.text, ", line ") && json_array_size(report.findings) == 0);
    json_t *findings = whole ? json_incref(report.findings) : NULL;
    report_free(&report);
    fclose(log);
    return findings;
}

static void damaged_recording_is_refused_or_means_the_same(void **)
{
    struct text original;
    load(&original, "fixtures/version-1.recording");
    json_t *expected = findings_of("fixtures/version-1.recording");
    assert_true(json_array_size(expected) > 0);
    uint64_t seed = 3, refused = 0;
    for (int round = 0; round < 1000; round++) {
        store_damaged(&original, &seed);
        json_t *found = findings_of(scratch.path);
        assert_true(!found || json_equal(found, expected));
        refused += !found;
        json_decref(found);
    }
    assert_true(refused > 900);
    json_decref(expected);
}

static void damaged_suppressions_are_read_or_refused_by_line(void **)
{
    struct text original;
    load(&original, "fixtures/version-1.suppressions");
    json_t *findings = findings_of("fixtures/version-1.recording");
    uint64_t seed = 4, refused = 0, matched = 0;
    for (int round = 0; round < 3000; round++) {
        struct suppressions suppressions = {0};
        struct problem problem = {""};
        store_damaged(&original, &seed);
        bool read = suppressions_read(&suppressions, scratch.path, &problem);
        assert_int_equal(read, !strstr(problem.text, ", line "));
        refused += !read;
        matched += suppressions_match(&suppressions, json_array_get(findings, 0));
        suppressions_free(&suppressions);
    }
    assert_true(refused > 0 && matched > 0);
    json_decref(findings);
}

/* Few enough values that they keep meeting, and those at which arithmetic goes wrong. */
static uint64_t any_number(uint64_t *seed)
{
    static const uint64_t odd[] = {
        64, 256, 1024, 4096, 8192, 12288, 4100, UINT64_MAX, (uint64_t)1 << 63};
    return below(seed, 2) ? below(seed, 6) : odd[below(seed, COUNT_OF(odd))];
}

static struct event any_event(uint64_t *seed, struct argument arguments[3])
{
    static struct site sites[] = {
        {1, "cudaMalloc"}, {2, "cudaMemcpy"}, {3, "cuInit"}, {4, "cudaFree"}};
    static const char *const names[] = {"k(float*, int)",
                                        "k(int const*, double*, unsigned long long)", "k", "<)(,"};
    static const uint64_t codes[] = {1, 4, 201, 400, 709, 900, 904};
#define ANY any_number(seed)
#define SITE &sites[below(seed, COUNT_OF(sites))]
#define SELDOM(value) (below(seed, 4) ? 0 : (value))
#define SIDE                                                                                       \
    {                                                                                              \
        ANY, ANY, ANY, SELDOM(ANY), ANY, ANY, ANY, below(seed, MEMORY_KINDS),                      \
            SELDOM(MEMORY_PAGEABLE),                                                               \
        {                                                                                          \
            ANY, SELDOM(SITE)                                                                      \
        }                                                                                          \
    }
    for (uint64_t i = 0; i < 3; i++)
        arguments[i] = (struct argument){below(seed, 8) ? i : ANY, below(seed, 4) ? 8 : ANY, ANY,
                                         SELDOM(MEMORY_PAGEABLE)};
    return (struct event){
        .kind = 1 + below(seed, EVENT_KINDS - 1),
        .flags = below(seed, 2) ? below(seed, 1 << 14) : 0,
        .thread = below(seed, 2),
        .context = below(seed, 3),
        .site = SITE,
        .object = below(seed, OBJECT_KINDS),
        .handle = below(seed, 6),
        .source = below(seed, 6),
        .device = ANY,
        .stream = below(seed, 6),
        .graph = below(seed, 3),
        .node = SELDOM(ANY),
        .memory = below(seed, MEMORY_KINDS),
        .address = ANY,
        .size = ANY,
        .width = ANY,
        .height = SELDOM(ANY),
        .depth = SELDOM(ANY),
        .to = SIDE,
        .from = SIDE,
        .grid = {ANY, 1, 1},
        .block = {ANY, 1, 1},
        .serial = ANY,
        .arguments = arguments,
        .argument_count = below(seed, 4),
        .code = below(seed, 100) ? codes[below(seed, COUNT_OF(codes))] : 700,
        .name = names[below(seed, COUNT_OF(names))],
    };
}

static void any_events_give_the_same_findings_live_and_replayed(void **)
{
    FILE *log = fopen("/dev/null", "we");
    size_t total = 0;
    for (uint64_t round = 0, seed = 5; round < 40; round++) {
        struct suppressions none = {0};
        struct report report;
        report_begin(&report, log, &none);
        struct messenger messenger = {report_deliver, &report, 1};
        struct checker *checker = checker_new(messenger_sink(&messenger));
        assert_true(recording_begin(scratch.path));
        lseek(scratch.file, 0, SEEK_END);
        struct recorder recorder = {scratch.file, 1};
        for (int step = 0; step < 1000; step++) {
            struct argument arguments[3];
            struct event event = any_event(&seed, arguments);
            event.kind = step == 0 ? EVENT_START : event.kind;
            assert_true(recorder_write(&recorder, &event));
            checker_feed(checker, &event);
            checker_guards(checker, 4096, (struct guard[MAX_GUARDS]){0});
        }
        assert_true(recording_end(scratch.path, 0));
        report_end(&report);
        json_t *replayed = findings_of(scratch.path);
        assert_true(json_equal(replayed, report.findings));
        total += json_array_size(replayed);
        json_decref(replayed);
        table_free(&recorder.sites_written, NULL);
        checker_free(checker);
        report_free(&report);
    }
    assert_true(total > 100);
    fclose(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_recording_is_refused_or_means_the_same),
        cmocka_unit_test(damaged_suppressions_are_read_or_refused_by_line),
        cmocka_unit_test(any_events_give_the_same_findings_live_and_replayed),
    };
    return cmocka_run_group_tests(tests, open_scratch, NULL);
}
