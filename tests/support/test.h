/* CUnit without the ceremony: TEST(name) { ... } registers itself, and main() is supplied. A test
 * program runs the tests whose names contain its first argument, or all of them. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <nncore/nncore.h>
#include <nncore/util.h>

#include <CUnit/CUnit.h>

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void) {                               \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void)

/* Ends the test unless the condition holds. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!CU_assertImplementation(!!(condition), __LINE__, #condition, __FILE__, "", CU_FALSE)) \
            test_abandon();                                                                        \
    } while (0)

/* Ends the test, showing nncore's message, unless the call succeeds. */
#define REQUIRE_OK(call) REQUIRE(test_status_is(call, NNC_OK, ""))

/* The call must fail with this status and a message that contains `text`. */
#define CHECK_FAILS(call, status, text) CU_ASSERT(test_status_is(call, status, text))

void test_register(const char *name, void (*run)(void));
bool test_status_is(nnc_status actual, nnc_status expected, const char *text);
_Noreturn void test_abandon(void);
/* Ends the test. Unless another fails, ctest counts the whole program as skipped. */
_Noreturn void test_skip(const char *reason);

/* Seeded random numbers that are the same on every machine. */
typedef struct test_random {
    uint64_t state;
} test_random;

uint64_t random_bits(test_random *random);
/* Both ends included. */
int64_t random_int(test_random *random, int64_t low, int64_t high);
float random_float(test_random *random, float low, float high);

#endif
