#include "runtime/compilation.hpp"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>

#include "runtime/disk_cache.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/threads.hpp"

namespace ingot::runtime {
namespace {

namespace fs = std::filesystem;
using test::fails;
using testing::IsEmpty;
using testing::SizeIs;

/// Its code is its format's letter and the source, and loads as one function with the source for a name.
struct CountingCompiler final : Driver {
  std::string compiler_identity(int /*ordinal*/) override { return identity; }

  std::string compile(int /*ordinal*/, const KernelSource& source, const LibraryOptions& /*options*/) override {
    ++compilations;
    if (source.text.starts_with("wrong")) throw Error{ErrorCode::invalid_argument, "syntax"};
    return format + source.text;
  }

  std::vector<std::shared_ptr<const Function>> load(int /*ordinal*/, const std::string& code) override {
    if (!code.starts_with(format)) throw Error{ErrorCode::bad_file, "foreign code"};
    const auto function = std::make_shared<Function>();
    function->name = code.substr(1);
    return {function};
  }

  std::vector<Capabilities> discover() override { return {}; }
  std::uint64_t free_memory(int /*ordinal*/) override { return 0; }
  NativeDevice native(int /*ordinal*/) override { return {}; }
  Allocation allocate(int /*ordinal*/, Memory /*memory*/, std::uint64_t /*bytes*/) override { return {}; }
  void free(int /*ordinal*/, Memory /*memory*/, Allocation /*allocation*/) noexcept override {}
  Allocation wrap(int /*ordinal*/, void* /*handle*/, std::uint64_t /*bytes*/) override { return {}; }
  std::unique_ptr<Queue> open_queue(int /*ordinal*/, void* /*native_handle*/) override { return {}; }
  std::shared_ptr<const Recorded> prepare(int /*ordinal*/, std::span<const Command> /*commands*/) override {
    return {};
  }

  std::string identity = "1";
  char format = 'A';
  int compilations = 0;
};

struct Compilation : testing::Test {
  /// The text that reached the compiler, now or earlier.
  std::string compile() { return compile_functions(driver, 0, device, source, options).at(0)->name; }

  int compilations_in_two_loads() {
    const int before = driver.compilations;
    EXPECT_EQ(compile(), source.text);
    EXPECT_EQ(compile(), source.text);
    return driver.compilations - before;
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator{folder.path()}) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
  }

  test::TemporaryFolder folder;
  test::ScopedVariable cache{"INGOT_CACHE", folder.path().c_str()};
  CountingCompiler driver;
  Capabilities device{.name = "card", .driver = "7"};
  KernelSource source{.text = "text\n"};
  LibraryOptions options;
};

using DiskCache = Compilation;

TEST_F(Compilation, HappensAgainOnlyWhenAnInputChanges) {
  const std::vector<std::function<void()>> changes{
      [] {},
      [&] { source.text = "other text\n"; },
      [&] { source.name = "other name"; },
      [&] { source.language = KernelLanguage::native; },
      [&] { options.fast_math = true; },
      [&] { options.defines = {{"A", "B1"}}; },
      [&] { options.defines = {{"A", "B2"}}; },
      [&] { options.defines = {{"AB", "2"}}; },
      [&] { device.name = "other card"; },
      [&] { device.driver = "8"; },
      [&] { driver.identity = "2"; },
  };
  for (std::size_t i = 0; i < changes.size(); ++i) {
    changes[i]();
    EXPECT_EQ(compilations_in_two_loads(), 1) << "change " << i;
  }
  EXPECT_THAT(entries(), SizeIs(changes.size()));
}

TEST_F(Compilation, RebuildsAnEntryThatIsDamagedAnywhere) {
  compile();
  const fs::path path = entries().at(0);
  const std::string whole = test::read_file(path);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, i), whole + whole[i]}) {
      fs::remove(path);
      test::write_file(path, damaged);
      ASSERT_EQ(compilations_in_two_loads(), 1) << damaged;
    }
  }
}

TEST_F(Compilation, RebuildsAnEntryThatTheDriverRefuses) {
  compile();
  driver.format = 'B';
  EXPECT_EQ(compilations_in_two_loads(), 1);
}

TEST_F(Compilation, OnlyTakesLongerWhenTheCacheCannotBeWritten) {
  compile();
  const fs::path path = entries().at(0);
  fs::remove(path);
  fs::create_directory(path);
  EXPECT_EQ(compilations_in_two_loads(), 2);
  EXPECT_THAT(entries(), IsEmpty());

  test::write_file(folder / "file", "");
  const test::ScopedVariable under_a_file{"INGOT_CACHE", (folder / "file" / "cache").c_str()};
  EXPECT_EQ(compilations_in_two_loads(), 2);
}

TEST_F(Compilation, StoresNothingAfterAnError) {
  source.text = "wrong";
  EXPECT_THAT([&] { compile(); }, fails(ErrorCode::invalid_argument, "syntax"));
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(Compilation, DoesNotCacheNativeSourceThatIncludesAFile) {
  source = {.text = "#include \"changing.h\"\n", .language = KernelLanguage::native};
  EXPECT_EQ(compilations_in_two_loads(), 2);
}

TEST_F(Compilation, KeepsIncludesOfPortableSourceFromTheCompiler) {
  source.text = "\xEF\xBB\xBF # include <stdint.h>\r\nline 2\n#include \"a.h\"\nline 4";
  EXPECT_EQ(compile(), "\r\nline 2\n#error source that is compiled at run time cannot include \"a.h\"\nline 4\n");
}

TEST_F(Compilation, RefusesDefinesThatAreNotOneMacro) {
  for (const char* name : {"", "1A", "A B", "A=1"}) {
    options.defines = {{name, "1"}};
    EXPECT_THAT([&] { compile(); }, fails(ErrorCode::invalid_argument, "not a name")) << name;
  }
  for (const char* value : {"1\n2", "1\\"}) {
    options.defines = {{"A", value}};
    EXPECT_THAT([&] { compile(); }, fails(ErrorCode::invalid_argument, "one line")) << value;
  }
}

TEST_F(DiskCache, FallsBackToTheUsersCacheFolder) {
  const test::ScopedVariable unset{"INGOT_CACHE", nullptr};
  const test::ScopedVariable home{"HOME", folder.path().c_str()};
  const test::ScopedVariable caches{"XDG_CACHE_HOME", (folder / "caches").c_str()};
  disk_cache::write("key", "value");
  EXPECT_FALSE(fs::is_empty(folder / "caches/ingot/kernels"));

  const test::ScopedVariable empty{"XDG_CACHE_HOME", ""};
  disk_cache::write("key", "value");
  EXPECT_FALSE(fs::is_empty(folder / ".cache/ingot/kernels"));

  const test::ScopedVariable homeless{"HOME", nullptr};
  disk_cache::write("key", "value");
  EXPECT_EQ(disk_cache::read("key"), std::nullopt);
}

TEST_F(DiskCache, ReadersSeeAWholeValueWhileOthersWrite) {
  const std::array values{std::string(50'000, '\0'), std::string(70'000, '\xff'), std::string{}};
  disk_cache::write("key", values[0]);
  std::atomic<int> torn{0};
  test::run_together(3, [&](int thread) {
    for (int round = 0; round < 30; ++round) {
      disk_cache::write("key", values[thread]);
      if (std::ranges::count(values, disk_cache::read("key")) != 1) ++torn;
    }
  });
  EXPECT_EQ(torn, 0);
  EXPECT_THAT(entries(), SizeIs(1));
}

}  // namespace
}  // namespace ingot::runtime
