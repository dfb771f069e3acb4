#include "support/test.h"

#include <CUnit/Basic.h>

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TESTS = 512, EXIT_SKIPPED = 77 };

static struct {
    const char *name;
    void (*run)(void);
} tests[MAX_TESTS];
static size_t test_count;
static bool skipped;
static jmp_buf test_end;

void test_register(const char *name, void (*run)(void)) {
    if (test_count < MAX_TESTS) {
        tests[test_count].name = name;
        tests[test_count].run = run;
    }
    test_count++;
}

bool test_status_is(nnc_status actual, nnc_status expected, const char *text) {
    const char *message = actual == NNC_OK ? "" : nnc_last_error();
    if (actual == expected && strstr(message, text))
        return true;
    printf("\n    wanted status %d \"%s\", got %d \"%s\"\n", expected, text, actual, message);
    return false;
}

void test_abandon(void) {
    longjmp(test_end, 1);
}

void test_skip(const char *reason) {
    printf("skipped: %s ", reason);
    skipped = true;
    test_abandon();
}

uint64_t random_bits(test_random *random) {
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t random_int(test_random *random, int64_t low, int64_t high) {
    return low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

float random_float(test_random *random, float low, float high) {
    return low + (high - low) * ((float)(random_bits(random) >> 40) / (float)(1 << 24));
}

static void run_until_abandoned(void (*run)(void)) {
    if (setjmp(test_end) == 0)
        run();
}

static void run_current_test(void) {
    for (size_t i = 0; i < test_count; i++)
        if (strcmp(tests[i].name, CU_get_current_test()->pName) == 0)
            run_until_abandoned(tests[i].run);
}

int main(int argc, char **argv) {
    /* A test that links the core's objects has no library to find its plugins from. */
    setenv("NNCORE_CONFIG", BUILD_DIR "/etc/nncore.ini", 1);
    if (test_count > MAX_TESTS || CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    CU_pSuite suite = CU_add_suite(argv[0], NULL, NULL);
    for (size_t i = 0; i < test_count; i++)
        if (argc < 2 || strstr(tests[i].name, argv[1]))
            CU_add_test(suite, tests[i].name, run_current_test);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    const bool failed = CU_get_number_of_failures() > 0 || CU_get_number_of_tests_run() == 0;
    CU_cleanup_registry();
    if (failed)
        return 1;
    return skipped ? EXIT_SKIPPED : 0;
}
