/* Reporting each finding once, at once or when what follows has settled it. */
#include "check/rules/rules.h"

/* A place that has been cleared this often is doing it on purpose. */
enum { MAX_DOUBTS_AT_A_SITE = 8 };

/* What has been said under one rule about one site. */
struct record {
    bool reported, in_doubt;
    unsigned doubts;
};

static struct record *record_of(struct checker *checker, const struct finding *finding)
{
    uint64_t key = finding->mentions[0].site->id * RULE_COUNT + finding->rule;
    struct record *record = table_get(&checker->records, key);
    if (!record) {
        record = zeroed(sizeof *record);
        table_set(&checker->records, key, record);
    }
    return record;
}

bool report(struct checker *checker, const struct finding *finding)
{
    struct record *record = record_of(checker, finding);
    if (!record->reported)
        checker->sink.found(checker->sink.owner, finding, 0);
    record->reported = true;
    return true;
}

uint64_t doubt(struct checker *checker, const struct finding *finding)
{
    struct record *record = record_of(checker, finding);
    if (record->reported || record->in_doubt || record->doubts == MAX_DOUBTS_AT_A_SITE)
        return 0;
    record->in_doubt = true;
    record->doubts++;
    uint64_t id = ++checker->doubts_raised;
    table_set(&checker->open_doubts, id, record);
    checker->sink.found(checker->sink.owner, finding, id);
    return id;
}

uint64_t suspect(struct checker *checker, const struct finding *finding)
{
    uint64_t id = doubt(checker, finding);
    settle(checker, id, VERDICT_IF_FAILED);
    return id;
}

void settle(struct checker *checker, uint64_t id, enum verdict verdict)
{
    struct record *record = id ? table_get(&checker->open_doubts, id) : NULL;
    if (!record)
        return;
    if (verdict != VERDICT_IF_FAILED) {
        table_set(&checker->open_doubts, id, NULL);
        record->in_doubt = false;
        record->reported |= verdict == VERDICT_STANDS;
    }
    checker->sink.settled(checker->sink.owner, id, verdict);
}
