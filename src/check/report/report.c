#include "check/report/report.h"

#include <inttypes.h>

void report_begin(struct report *report, FILE *log, const struct suppressions *suppressions)
{
    *report = (struct report){log, suppressions, .findings = json_array(), .seen = json_object(),
                              .doubts = json_object()};
}

void report_free(struct report *report)
{
    json_decref(report->findings);
    json_decref(report->seen);
    json_decref(report->doubts);
}

void put_plain(const char *text, FILE *file)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool is_c1_control = c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0;
        c += is_c1_control;
        if (is_c1_control || *c < ' ' || *c == 0x7f)
            fprintf(file, "\\x%02x", *c);
        else
            fputc(*c, file);
    }
}

static void write_finding(FILE *out, const json_t *finding)
{
    const json_t *places = json_object_get(finding, "places");
    for (size_t i = 0; i < json_array_size(places); i++) {
        const json_t *place = json_array_get(places, i);
        fputs(i == 0 ? "" : "  ", out);
        put_plain(text_at(place, "location"), out);
        fprintf(out, i == 0 ? ": %s: " : ": ", text_at(finding, "severity"));
        put_plain(text_at(place, "text"), out);
        fprintf(out, i == 0 ? " [%s]\n" : "\n", text_at(finding, "rule"));
    }
    const json_t *callers = json_object_get(json_array_get(places, 0), "callers");
    for (size_t i = 0; i < json_array_size(callers); i++) {
        fputs(i == 0 ? "  reached from " : ", from ", out);
        put_plain(json_string_value(json_array_get(callers, i)), out);
    }
    fprintf(out, "%s  fix: %s\n\n", json_array_size(callers) ? "\n" : "", text_at(finding, "fix"));
    fflush(out);
}

/* The same line, reached by other callers or in other processes, is the same mistake. */
static bool is_new(struct report *report, const json_t *finding, bool suppressed)
{
    const json_t *place = json_array_get(json_object_get(finding, "places"), 0);
    char key[1200];
    snprintf(key, sizeof key, "%d %s %s", suppressed, text_at(finding, "rule"),
             text_at(place, "location"));
    return !json_object_get(report->seen, key) &&
           json_object_set_nocheck(report->seen, key, json_true()) == 0;
}

static void show(struct report *report, json_t *finding)
{
    bool suppressed = suppressions_match(report->suppressions, finding);
    if (!is_new(report, finding, suppressed))
        return;
    if (suppressed) {
        report->suppressed++;
        return;
    }
    ++*(strcmp(text_at(finding, "severity"), "error") == 0 ? &report->errors : &report->warnings);
    json_array_append(report->findings, finding);
    write_finding(report->log, finding);
}

void report_not_checked(struct report *report, const char *reason)
{
    if (!*report->not_checked)
        snprintf(report->not_checked, sizeof report->not_checked, "%s", reason);
}

static void apply_verdict(struct report *report, const char *key, json_t *verdict)
{
    json_t *doubt = json_object_get(report->doubts, key);
    if (doubt && json_integer_value(verdict) == VERDICT_STANDS)
        show(report, json_object_get(doubt, "finding"));
    if (json_integer_value(verdict) == VERDICT_IF_FAILED)
        json_object_set(doubt, "verdict", verdict);
    else
        json_object_del(report->doubts, key);
}

/* After exec, or when its number is given out again, a process counts its doubts anew. */
static void keep_doubt(struct report *report, const char *key, json_t *message)
{
    json_t *earlier = json_object_get(report->doubts, key);
    if (earlier) {
        char unique[32];
        snprintf(unique, sizeof unique, "%p", (void *)earlier);
        json_object_set(report->doubts, unique, earlier);
    }
    json_object_set(report->doubts, key, message);
}

void report_deliver(void *owner, json_t *message)
{
    struct report *report = owner;
    json_t *finding = json_object_get(message, "finding"),
           *verdict = json_object_get(message, "verdict");
    json_int_t doubt = json_integer_value(json_object_get(message, "doubt"));
    char key[48];
    snprintf(key, sizeof key, "%lld %lld", json_integer_value(json_object_get(message, "process")),
             doubt);
    if (finding && !doubt)
        show(report, finding);
    else if (finding)
        keep_doubt(report, key, message);
    else if (verdict)
        apply_verdict(report, key, verdict);
    else
        report_not_checked(report, *text_at(message, "blind") ? text_at(message, "blind")
                                                              : "calls were lost");
    json_decref(message);
}

static void put_count(FILE *out, const char *before, uint64_t count, const char *one,
                      const char *many)
{
    fprintf(out, "%s%" PRIu64 " %s", before, count, count == 1 ? one : many);
}

static void write_summary(const struct report *report)
{
    FILE *out = report->log;
    const struct totals *totals = &report->totals;
    if (*report->not_checked) {
        fputs(totals->processes ? "ferry check: partly not checked: "
                                : "ferry check: not checked: ",
              out);
        put_plain(report->not_checked, out);
        fputc('\n', out);
    }
    if (totals->processes == 0)
        return;
    put_count(out, "ferry check: ", report->errors, "error", "errors");
    put_count(out, ", ", report->warnings, "warning", "warnings");
    if (report->suppressed)
        fprintf(out, ", %zu suppressed", report->suppressed);
    put_count(out, "; saw ", totals->launches, "launch", "launches");
    put_count(out, ", ", totals->copies, "copy or fill", "copies and fills");
    put_count(out, ", ", totals->allocations, "allocation", "allocations");
    put_count(out, " and ", totals->waits, "wait", "waits");
    put_count(out, " in ", totals->processes, "process\n", "processes\n");
}

void report_end(struct report *report)
{
    const char *key;
    json_t *doubt;
    json_object_foreach(report->doubts, key, doubt)
    {
        if (report->status != 0 || !json_object_get(doubt, "verdict"))
            show(report, json_object_get(doubt, "finding"));
    }
    if (report->totals.processes == 0)
        report_not_checked(report, "no process initialized CUDA");
    write_summary(report);
    fflush(report->log);
}

json_t *report_to_json(const struct report *report)
{
    const struct totals *totals = &report->totals;
    return json_pack("{si sb so* si sI sI sI s{sI sI sI sI sI} sO}", "version", 1, "checked",
                     !*report->not_checked, "not_checked_because",
                     *report->not_checked ? json_text(report->not_checked) : NULL, "program_status",
                     report->status, "errors", (json_int_t)report->errors, "warnings",
                     (json_int_t)report->warnings, "suppressed", (json_int_t)report->suppressed,
                     "seen", "processes", (json_int_t)totals->processes, "launches",
                     (json_int_t)totals->launches, "copies", (json_int_t)totals->copies,
                     "allocations", (json_int_t)totals->allocations, "waits",
                     (json_int_t)totals->waits, "findings", report->findings);
}
