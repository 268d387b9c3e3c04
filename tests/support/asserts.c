#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

static thread_local ferry_site latest_site;

ferry_site test_note_site(ferry_site site)
{
    latest_site = site;
    return site;
}

const char *last_call_site(void)
{
    size_t capacity = strlen(latest_site.file) + 16;
    char *text = new_zeros(capacity);
    snprintf(text, capacity, "%s:%d:", latest_site.file, latest_site.line);
    return text;
}

void test_fail_at(ferry_site site, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    _fail(site.file, site.line);
    abort();
}

void assert_ok_at(ferry_site site, ferry_status status)
{
    if (status != FERRY_OK)
        test_fail_at(site, "%s: %s", ferry_status_name(status), ferry_error_message());
}

static void assert_fragments(ferry_site site, const char *text, va_list fragments)
{
    for (const char *fragment; (fragment = va_arg(fragments, const char *));)
        if (!strstr(text, fragment))
            test_fail_at(site, "'%s' is missing from:\n%s", fragment, text);
}

void assert_mentions_at(ferry_site site, const char *text, ...)
{
    va_list fragments;
    va_start(fragments, text);
    assert_fragments(site, text, fragments);
    va_end(fragments);
}

void assert_fails_at(ferry_site site, ferry_status got, ferry_status status, ...)
{
    if (got != status)
        test_fail_at(site, "expected %s, got %s\n%s", ferry_status_name(status),
                     ferry_status_name(got), got == FERRY_OK ? "" : ferry_error_message());
    /* For reading all of the suite's messages as a user would meet them. */
    if (getenv("FERRY_TEST_SHOW_MESSAGES"))
        printf("%s\n", ferry_error_message());
    va_list fragments;
    va_start(fragments, status);
    assert_fragments(site, ferry_error_message(), fragments);
    va_end(fragments);
}

void assert_same_bytes_at(ferry_site site, const void *got, const void *expected, size_t bytes)
{
    if (memcmp(got, expected, bytes) == 0)
        return;
    const unsigned char *a = got, *b = expected;
    size_t first = 0, wrong = 0;
    for (size_t i = 0; i < bytes; i++)
        if (a[i] != b[i] && wrong++ == 0)
            first = i;
    test_fail_at(site, "%zu of %zu bytes differ, from byte %zu: it is %u, not %u", wrong, bytes,
                 first, a[first], b[first]);
}

static ferry_queue queue_for(ferry_range range)
{
    ferry_buffer_info info = {sizeof info};
    bool is_buffer = ferry_buffer_get_info((ferry_buffer){range.id}, &info) == FERRY_OK;
    return is_buffer ? ferry_default_queue(info.device) : test.queue;
}

void assert_holds_at(ferry_site site, ferry_range range, ferry_host_range expected)
{
    size_t bytes = expected.size[0] * FERRY_TYPE_BYTES(expected.type);
    ferry_host_range got = expected;
    got.data = new_zeros(bytes);
    got.read_only = false;
    assert_ok_at(site, ferry_download_at(site, queue_for(range), got, range));
    assert_same_bytes_at(site, got.data, expected.data, bytes);
}

void assert_filled_at(ferry_site site, ferry_range range, size_t count, uint32_t value)
{
    uint32_t *got = new_zeros(count * sizeof *got);
    assert_ok_at(site, ferry_download_at(site, queue_for(range), ferry_host(got, count), range));
    for (size_t i = 0; i < count; i++)
        if (got[i] != value)
            test_fail_at(site, "element %zu of %zu is %u, not %u", i, count, got[i], value);
}
