// What OpenCL's compiler is given and gives back.
#include <ingot/runtime.hpp>
#include <numeric>
#include <string>

#include <ingot/detail/kernel_file.hpp>
#include "arithmetic_check.kernel.hpp"
#include "runtime/backend.hpp"
#include "runtime/best_device.hpp"
#include "runtime/compilation.hpp"
#include "runtime/kernel_spellings.hpp"
#include "runtime/opencl/buffer_lists.hpp"
#include "runtime/opencl/line_numbers.hpp"
#include "runtime/opencl_fixture.hpp"
#include "support/errors.hpp"
#include "support/threads.hpp"

namespace ingot::test {
namespace {

using enum ErrorCode;
using testing::Each;
using testing::ElementsAre;

class OpenClSource : public OpenCl {
 protected:
  Library native(const std::string& text, const LibraryOptions& options = {}) const {
    return Library::compile(device, {.text = text, .name = "mine.cl", .language = KernelLanguage::native}, options);
  }

  /// A kernel whose body starts on line 3.
  Library with_body(const std::string& body, const LibraryOptions& options = {}) const {
    const std::string head = "typedef struct { int32_t a, b; } P;\nINGOT_KERNEL(k, P, p, INGOT_OUT(int32_t, y))\n";
    return Library::compile(device, {.text = head + body + "\nINGOT_END", .name = "mine.kernel"}, options);
  }

  static constexpr const char* native_source = R"(
    typedef struct { int count; int term; } Add;
    __kernel void plain(Add p, __global const int* x, __constant int* factor, __global int* y) {
      const int i = get_global_id(0);
      if (i < p.count) y[i] = x[i] * *factor + p.term;
    }
    __kernel __attribute__((reqd_work_group_size(2, 1, 1))) void placed(Add p, __global int* y, ulong offset) {
      y[offset / 4 + get_global_id(0)] += p.term;
    })";
};

TEST_F(OpenClSource, NativeTakesAStructAndPlainPointers) {
  const Library library = native(native_source);
  EXPECT_THAT(library.kernel_names(), ElementsAre("placed", "plain"));
  const Buffer x = upload({1, 2, 3});
  const Buffer y = upload({0, 0, 0});
  const Kernel plain = library.kernel("plain");
  stream.launch(plain, cover(3), Add{2, 1}, x, upload({10}, Memory::constant), y);
  EXPECT_THAT(download(y), ElementsAre(11, 21, 0));
  EXPECT_THAT([&] { stream.launch(plain, cover(3), Add{}, x, x, y); }, fails(invalid_argument, "constant"));
}

TEST_F(OpenClSource, NativePlainPointersTakeAlignedSlicesAndRefuseOthers) {
  const Kernel plain = native(native_source).kernel("plain");
  std::vector<int> counting(4096);
  std::iota(counting.begin(), counting.end(), 0);
  const Buffer x = upload(counting);
  const Buffer factor = upload({1}, Memory::constant);
  const Buffer y = upload({0, 0});
  for (const int first : {1024, 2048, 0, 3072}) {
    stream.launch(plain, cover(2), Add{2, 0}, x.slice(first * sizeof(int), 8), factor, y);
    EXPECT_THAT(download(y), ElementsAre(first, first + 1));
  }
  const Graph graph{device, [&] { stream.launch(plain, cover(2), Add{2, 0}, x.slice(4096, 8), factor, y); }};
  stream.run(graph);
  EXPECT_THAT([&] { stream.launch(plain, cover(2), Add{2, 0}, x.slice(4, 8), factor, y); },
              fails(invalid_argument, "plain", "buffer 0", "declare a ulong"));
  EXPECT_THAT(download(y), ElementsAre(1024, 1025));
}

TEST_F(OpenClSource, NativeGetsOffsetsAndKeepsItsRequiredGroupSize) {
  const Kernel placed = native(native_source).kernel("placed");
  EXPECT_EQ(placed.max_group_size(), 2);
  const Buffer y = upload({0, 0, 0, 0});
  stream.launch(placed, cover(2), Add{2, 7}, y.slice(4, 8));
  EXPECT_THAT([&] { stream.launch(placed, Grid{2, 1}, Add{2, 7}, y); }, fails(invalid_argument, "2 x 1 x 1"));
  EXPECT_THAT(download(y), ElementsAre(0, 7, 7, 0));
}

TEST_F(OpenClSource, NativeThatBreaksTheConventionIsRefusedByName) {
  EXPECT_THAT([&] { native("__kernel void bare(__global int* y) {}"); }, fails(invalid_argument, "bare", "struct"));
  for (const std::string last : {"int n", "__local int* scratch", "ulong offset, ulong again"}) {
    EXPECT_THAT([&] { native("__kernel void odd(int p, __global int* y, " + last + ") {}"); },
                fails(invalid_argument, "odd: argument"));
  }
  EXPECT_THAT([&] { Library::compile(device, {"__kernel void raw(int p) {}"}); },
              fails(invalid_argument, "raw", "INGOT_KERNEL"));
}

TEST_F(OpenClSource, WithoutKernelsIsAnEmptyLibrary) {
  EXPECT_THAT(Library::compile(device, {""}).kernel_names(), testing::IsEmpty());
}

TEST_F(OpenClSource, ErrorsCarryTheUsersNamesAndLines) {
  const LibraryOptions options{.defines = {{"A", "1"}, {"B", "2"}}};
  EXPECT_THAT([&] { with_body("\ny[0] = missing;", options); }, fails(invalid_argument, "mine.kernel:4:", "missing"));
  EXPECT_THAT([&] { with_body("#line 70 \"part.h\"\n\ny[0] = missing;"); }, fails(invalid_argument, "part.h:71:"));
  EXPECT_THAT([&] { native("\n\nint f() { return missing; }", options); }, fails(invalid_argument, "mine.cl:3:"));
  EXPECT_THAT([&] { Library::compile(device, {.text = "oops", .name = R"(C:\a "b")"}); },
              fails(invalid_argument, R"(C:\a "b":1:)"));
}

TEST(OpenClLog, GetsTheUsersPlacesWhereTheCompilerIgnoresLineDirectives) {
  const std::string text =
      "prelude\n" + runtime::line_directive(R"(a\"b")") + "one\ntwo\n # line 40\nforty\n#line 7 \"c.h\"\nseven";
  EXPECT_EQ(opencl::with_users_places(
                "input.cl:4:2: x\n<kernel>:6:1: y\ninput.cl:8:3: z\ninput.cl:1:1:\nc.h:4:1:\ninput.cl:99:", text),
            "a\\\"b\":2:2: x\na\\\"b\":40:1: y\nc.h:7:3: z\ninput.cl:1:1:\nc.h:4:1:\ninput.cl:99:");
}

TEST_F(OpenClSource, TakesASignatureHoweverItIsSpelled) {
  const Buffer inputs = upload({3, 40});
  for (const char* spelling : all_spellings()) {
    const Kernel kernel = Library::compile(device, {kernel_spelled(spelling)}).kernel("k");
    const Buffer z = upload({0});
    stream.launch(kernel, Grid{1, 1}, Add{100, 5}, inputs.slice(0, 4), inputs.slice(4, 4), z);
    EXPECT_THAT(download(z), ElementsAre(345)) << spelling;
  }
}

TEST(OpenClBuffers, AreJoinedWithoutAPreprocessorUnlessMacrosHideThem) {
  for (const char* spelling : spellings_with_plain_macros) {
    EXPECT_TRUE(opencl::with_buffers_joined(kernel_spelled(spelling))) << spelling;
  }
  for (const char* spelling : spellings_with_variadic_macros) {
    EXPECT_FALSE(opencl::with_buffers_joined(kernel_spelled(spelling))) << spelling;
  }
}

TEST(OpenClBuffers, LoseOnlyTheCommasBetweenThem) {
  const auto text = [](const std::string& comma) {
    return "#line 1 \"INGOT_KERNEL(\\\"...\"\r\n#define TWO INGOT_IN(A, a)" + comma + " \\\r\n INGOT_IN(B, b)\r\n" +
           "int c = '\"', d; INGOT_KERNEL(k, P, p, TWO" + comma + " /* , */ INGOT_OUT(PAIR(1, 2), e)) f(a, b);";
  };
  EXPECT_EQ(opencl::with_buffers_joined(text(",")), text(" "));
}

TEST_F(OpenClSource, ThatIsCutOffAnywhereIsRefusedByTheCompiler) {
  const std::string start =
      "#define L(a) L(a), INGOT_IN(a, \"b\") /* c */\nINGOT_KERNEL(k, P, p, L(1), INGOT_OUT(int, y";
  for (std::size_t size = start.find("KERNEL(") + 6; size <= start.size(); ++size) {
    EXPECT_FALSE(opencl::with_buffers_joined(start.substr(0, size))) << size;
  }
  EXPECT_THAT([&] { Library::compile(device, {start, "cut.kernel"}); }, fails(invalid_argument, "cut.kernel:2:"));
}

TEST_F(OpenClSource, PlainKernelsCannotUseTheirGroup) {
  for (const char* body : {"group_barrier();", "INGOT_SHARED(float, row, 4);", "subgroup_sum(1);", "subgroup_max(1);",
                           "subgroup_sum_int(1);", "subgroup_shuffle(1, 0);", "subgroup_shuffle_int(1, 0);"}) {
    EXPECT_THAT([&] { with_body(body); }, fails(invalid_argument, "mine.kernel:3:", "INGOT_GROUP_KERNEL")) << body;
  }
}

TEST_F(OpenClSource, ParametersOverTheLimitDoNotCompile) {
  const char* text = "typedef struct { int8_t a[257]; } P; INGOT_KERNEL(k, P, p, INGOT_OUT(float, y)) INGOT_END";
  EXPECT_THAT([&] { Library::compile(device, {text}); }, fails(invalid_argument, "at_most_256_bytes"));
}

TEST_F(OpenClSource, MayUseOpenClsKeywordsAsNamesAndHasFastMathOnlyWhenAsked) {
  const char* body = R"(const int32_t half = 1, local = 2, global = 3, kernel = 4, constant = 5, generic = 6;
    y[0] = half + local + global + kernel + constant + generic + SUM;
    #ifdef __FAST_RELAXED_MATH__
    y[0] = -y[0];
    #endif)";
  for (const bool fast : {false, true}) {
    const Buffer y = upload({0});
    stream.launch(with_body(body, {.defines = {{"SUM", "100 + 200"}}, .fast_math = fast}).kernel("k"), Grid{1, 1},
                  Add{}, y);
    EXPECT_THAT(download(y), ElementsAre(fast ? -321 : 321));
  }
}

TEST_F(OpenClSource, StoredCodeKeepsItsSignatureAndIsRefusedWhenCutOff) {
  using enum runtime::Argument;
  runtime::Driver& driver = *runtime::record_of(device).driver;
  const char* text = R"(typedef struct { int8_t a; int64_t b; float c; } P;
    INGOT_KERNEL(select, P, p, INGOT_CONSTANT(P, a), INGOT_OUT(float, b), INGOT_IN(float4, c)) INGOT_END)";
  const std::string code = driver.compile(device.ordinal(), {text}, {});
  const auto functions = driver.load(device.ordinal(), code);
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions[0]->name, "select");
  EXPECT_EQ(functions[0]->parameter_bytes, 24);
  EXPECT_THAT(functions[0]->arguments, ElementsAre(constant, out, in));

  const std::string header = code.substr(0, code.find("\n\n") + 2);
  for (const std::string& damaged : {std::string{}, header, header + std::string(256, 'x')}) {
    EXPECT_THROW(driver.load(device.ordinal(), damaged), Error);
  }
}

TEST_F(OpenClSource, OneKernelServesManyThreadsWithTheirOwnArguments) {
  const Kernel add = Library::compile(device, {add_source}).kernel("add");
  run_together(4, [&](int thread) {
    const Stream own{device};
    const Buffer buffer{own, 8 * sizeof(int)};
    own.fill(buffer, std::byte{0});
    for (int i = 0; i < 400; ++i) own.launch(add, cover(4), Add{4, thread + 1}, buffer.slice(i % 2 == 0 ? 0 : 16, 16));
    std::vector<int> values(8);
    own.copy(std::span{values}, buffer);
    EXPECT_THAT(values, Each(200 * (thread + 1)));
  });
}

TEST_F(OpenClSource, TheCheckOfAGpuPassesAndCatchesWrongArithmetic) {
  const KernelFile& file = runtime::arithmetic_check_kernels();
  EXPECT_NO_THROW(runtime::check_arithmetic(device, file));
  const auto check_with = [&](const std::string& fault) {
    return [&, text = fault + '\n' + file.text] { runtime::check_arithmetic(device, {file.name, text.c_str(), {}}); };
  };
  EXPECT_THAT(check_with("#undef subgroup_sum\n#define subgroup_sum(x) (32 * x)"), fails(unsupported, "a thread's"));
  EXPECT_THAT(check_with("#undef exp\n#define exp(x) NAN"), fails(unsupported, "a thread's result"));
  EXPECT_THAT(check_with("#define atomic_add_float(pointer, x)"), fails(unsupported, "an atomic sum is 0"));
}

}  // namespace
}  // namespace ingot::test
