#ifndef FERRY_TESTS_THROWS_HPP
#define FERRY_TESTS_THROWS_HPP

#include <ferry/ferry.hpp>

#include <string>
#include <thread> /* before cmocka, which defines `fail` */
#include <vector>

#include "support/harness.h"

/* The message of the ferry::error that `work` must throw. */
template <class Work>
std::string thrown(ferry_status expected, Work work)
{
    try {
        work();
    } catch (const ferry::error &error) {
        assert_string_equal(ferry_status_name(error.status()), ferry_status_name(expected));
        return error.what();
    }
    test_fail("nothing was thrown");
}

/* The statement throws `status`, with a message that names this line. */
#define assert_throws(status, ...)                                                                 \
    assert_mentions(thrown(status, [&] { __VA_ARGS__; }).c_str(),                                  \
                    (__FILE_NAME__ ":" + std::to_string(__LINE__) + ":").c_str())

template <class Memory>
auto contents(const Memory &memory, size_t count)
{
    std::vector<std::remove_const_t<typename Memory::element_type>> values(count);
    ferry::download(test.queue, values, memory);
    return values;
}

#endif
