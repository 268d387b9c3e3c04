/* Stream capture: work that escapes it, and calls that break it. */
#include "check/rules/rules.h"

enum { MAX_STRAYS = 64 };

static void mention_beginning(struct finding *finding, const struct capture *capture)
{
    finding_mention(finding, capture->began, "the capture began here");
}

static const struct graph_item *item_at(const struct graph *graph, uint64_t address, bool written)
{
    for (EACH(item, graph->items))
        if (item->use.allocation && item->use.region.begin == address &&
            (!written || item->use.mode == MODE_WRITE))
            return item;
    return NULL;
}

static void report_escape(struct checker *checker, struct capture *capture,
                          const struct stray *stray, const struct graph_item *item)
{
    struct finding finding;
    finding_begin(&finding, RULE_CAPTURE_ESCAPE, WARNING, stray->site,
                  "%s is on a stream that is not being captured, so it runs once, now, and is left "
                  "out of the graph",
                  label_of(checker, stray->site, stray->kernel).text);
    mention_beginning(&finding, capture);
    finding_mention(&finding, item->site, "%s, which is captured, uses the same memory",
                    label_of(checker, item->site, item->use.kernel).text);
    capture->escaped = report(checker, &finding);
}

/* Work outside a capture is allowed, so it is suspect only if it shares memory with the graph:
 * on any stream if it uses the graph's results, and in any way if it has been given no stream. */
bool check_escape(struct checker *checker, const struct work *work)
{
    const struct event *event = work->event;
    bool no_stream = event->stream <= STREAM_PER_THREAD && !(event->flags & FLAG_BLOCKING);
    bool suspicious = false;
    for (EACH(each, checker->model.captures)) {
        struct capture *capture = *each;
        for (size_t i = 0;
             i < work->use_count && capture->thread == event->thread && !capture->escaped; i++) {
            struct stray stray = {event->site, work->uses[i].kernel, work->uses[i].region.begin};
            const struct graph_item *item = item_at(&capture->graph, stray.address, !no_stream);
            if (item)
                report_escape(checker, capture, &stray, item);
            else if (no_stream && capture->strays.count < MAX_STRAYS)
                LIST_ADD(capture->strays, stray);
            suspicious |= item || no_stream;
        }
    }
    return suspicious;
}

void check_capture_end(struct checker *checker, struct capture *capture)
{
    for (EACH(stray, capture->strays)) {
        const struct graph_item *item = item_at(&capture->graph, stray->address, false);
        if (item && !capture->escaped && !capture->blamed)
            report_escape(checker, capture, stray, item);
    }
}

void report_unended_capture(struct checker *checker, const struct capture *capture)
{
    if (capture->blamed || capture->escaped || capture->graph.items.count == 0)
        return;
    struct finding finding;
    finding_begin(&finding, RULE_CAPTURE_MISUSE, WARNING, capture->began,
                  "the capture that begins here never ends, so none of its work has run");
    report(checker, &finding);
}

static struct site *unjoined_work(const struct capture *capture)
{
    const struct lane *origin = capture->streams.items[0]->as_stream.captured;
    for (EACH(stream, capture->streams)) {
        const struct lane *lane = (*stream)->as_stream.captured;
        if ((*stream)->as_stream.last_work &&
            !clock_covers(&origin->clock, (struct moment){lane->index, lane->issued}))
            return (*stream)->as_stream.last_work;
    }
    return NULL;
}

static const char *capture_cause(uint64_t code)
{
    static const char *const causes[] = {
        "it is not allowed while a stream is being captured",
        "an earlier error has broken the capture",
        "it would merge two captures",
        "the capture did not begin on this stream",
        "a stream that joined the capture was never joined back",
        "it would make captured work wait for work outside the capture",
        "the default stream would have to wait for a blocking stream that is being captured",
        "its event was recorded in a capture, where nothing runs",
        "the capture began on another thread",
    };
    return code - CODE_FIRST_OF_CAPTURE < COUNT_OF(causes) ? causes[code - CODE_FIRST_OF_CAPTURE]
                                                           : NULL;
}

static struct capture *capture_concerned(struct checker *checker, const struct event *call,
                                         const struct event *failure)
{
    struct model *model = &checker->model;
    uint64_t handle = call->object == OBJECT_STREAM ? call->handle : call->stream;
    struct capture *found = handle ? stream_find(model, call, handle)->as_stream.capture : NULL;
    for (EACH(capture, model->captures))
        if (!found && (*capture)->thread == failure->thread)
            found = *capture;
    return found || model->captures.count == 0 ? found : model->captures.items[0];
}

bool explain_capture_failure(struct checker *checker, const struct event *call,
                             const struct event *failure)
{
    const char *cause = capture_cause(failure->code);
    if (!cause)
        return false;
    struct capture *capture = capture_concerned(checker, call, failure);
    if (!capture && call->object == OBJECT_STREAM && call->handle == STREAM_LEGACY)
        cause = "the default stream cannot be captured";
    if (capture && (capture->blamed || capture->escaped))
        return true;
    struct finding finding;
    finding_begin(
        &finding, RULE_CAPTURE_MISUSE, ERROR, failure->site, "%s fails because %s",
        label_of(checker, failure->site, call->kind == EVENT_LAUNCH ? call->handle : 0).text,
        cause);
    if (capture) {
        capture->blamed = true;
        if (failure->code == CODE_UNJOINED)
            finding_mention(&finding, unjoined_work(capture),
                            "nothing in the capture waits for this");
        mention_beginning(&finding, capture);
    }
    return report(checker, &finding);
}
