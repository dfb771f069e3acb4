/* Has Clang check every kernel as strict OpenCL C 1.2, for a GPU with halves and without doubles.
 * A CPU's driver forgives more than that, and never builds the arithmetic in halves. */
#include "mock_harness.h"

#include <glob.h>
#include <unistd.h>

/* Each word that OpenCL C reserves, but Clang does not, becomes a syntax error. */
#define COMPILER                                                                                   \
    CLANG " -x cl --target=spir64 -fsyntax-only -Xclang -cl-ext=-all,+cl_khr_fp16 -Werror -Wall "  \
          "-Wextra -Wno-unused-function -Wno-unused-parameter -pedantic "                          \
          "-Dquad=@ -Dcomplex=@ -Dimaginary=@ -Dpipe=@ -Dgeneric=@"

static const char *checked = "";

static void check_source(const char *source, const char *options) {
    const char *silence = strstr(options, " -w");
    REQUIRE(silence != NULL);
    const char *command = scratch_format(COMPILER " %.*s%s -", (int)(silence - options), options,
                                         silence + strlen(" -w"));
    FILE *compiler = popen(command, "w"); /* NOLINT(cert-env33-c) */
    REQUIRE(compiler != NULL);
    fputs(source, compiler);
    CU_ASSERT_EQUAL(pclose(compiler), 0);
    for (const char *file = source; (file = strstr(file, "#line 1 ")); file++)
        if (!strstr(file + 1, "#line 1 "))
            checked = scratch_format("%s%.*s", checked, (int)strcspn(file, "\n"), file);
}

static void check_with(const char *const *settings) {
    mock_reset();
    mock.devices[0][0].extensions = "cl_khr_fp16";
    mock.on_build = check_source;
    nnc_runtime *runtime = logging_runtime(settings);
    trial t = trial_begin(runtime, 1);
    build_every_kernel(&t);
    insist_on_opencl(&t);
    REQUIRE_OK(start_graph(t.graph));
    trial_end(&t);
    nnc_runtime_destroy(runtime);
}

TEST(every_kernel_is_strict_opencl_c) {
    if (access(CLANG, X_OK) != 0)
        test_skip("Clang is not installed");
    check_with(SETTINGS(OPTION("family=adreno"), OPTION("precision=fp16")));
    check_with(SETTINGS(OPTION("family=amd")));
    check_with(SETTINGS(OPTION("family=nvidia"), OPTION("precision=fp16")));
    CU_ASSERT(mock.half_math_builds > 0);

    glob_t kernels;
    REQUIRE(glob(KERNELS "/*.cl", 0, NULL, &kernels) == 0);
    for (size_t i = 0; i < kernels.gl_pathc; i++)
        CU_ASSERT(
            text_contains(checked, scratch_format("\"%s", strrchr(kernels.gl_pathv[i], '/') + 1)));
    globfree(&kernels);
}
