#include "runtime/cpu/compiler.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <ingot/detail/kernel_file.hpp>
#include <iterator>
#include <system_error>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "runtime/compilation.hpp"
#include "runtime/cpu/kernels.hpp"

namespace ingot::cpu {
namespace {

constexpr std::string_view builtins_header =
#include "cpu_builtins.inc"
    ;
constexpr std::string_view dialect_header =
#include "cpu_dialect.inc"
    ;
constexpr std::string_view kernel_file_header =
#include "cpu_kernel_file.inc"
    ;

// A program need not export the runtime's functions, so the library is handed their addresses.
constexpr std::string_view library_start = R"(#include <ingot/detail/cpu_dialect.hpp>
namespace ingot::detail {
static decltype(&meet) runtime_meet;
static decltype(&shared_array) runtime_shared_array;
std::uint32_t meet(GroupThread& thread, Meeting meeting, const char* site, std::uint32_t bits, std::uint32_t lane) {
  return runtime_meet(thread, meeting, site, bits, lane);
}
void* shared_array(GroupThread& thread, std::size_t bytes) { return runtime_shared_array(thread, bytes); }
static Table<CpuKernel> ingot_file_kernels();
extern "C" [[gnu::visibility("default")]] void ingot_open(decltype(&meet) its_meet,
    decltype(&shared_array) its_shared_array, Table<CpuKernel>* kernels) {
  runtime_meet = its_meet;
  runtime_shared_array = its_shared_array;
  *kernels = ingot_file_kernels();
}
}
INGOT_BEGIN_FILE
)";
constexpr std::string_view library_end = R"(
INGOT_END_FILE
namespace ingot::detail {
static Table<CpuKernel> ingot_file_kernels() { return dialect::ingot_kernels; }
}
)";

using OpenLibrary = void (*)(decltype(&detail::meet), decltype(&detail::shared_array),
                             detail::Table<detail::CpuKernel>*);

constexpr std::string_view compiler_command =
    "${CXX:-c++} -std=c++20 -O3 -fno-math-errno -fPIC -fvisibility=hidden -shared -I. -o kernels.so kernels.cpp";

/// Only its owner can enter it.
class WorkFolder {
 public:
  WorkFolder() {
    std::string name = std::filesystem::temp_directory_path() / "ingot-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      fail(ErrorCode::bad_file, "{}: {}", name, std::generic_category().message(errno));
    path_ = name;
  }

  ~WorkFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    if (!(std::ofstream{file, std::ios::binary} << bytes << std::flush))
      fail(ErrorCode::bad_file, "{}: it cannot be written", file.string());
    return file;
  }

  std::string read(std::string_view name) const {
    std::ifstream file{path_ / name, std::ios::binary};
    return {std::istreambuf_iterator<char>{file}, {}};
  }

  /// Leaves the output in the file `log`. The exit status comes through a file too, since a process that ignores
  /// SIGCHLD is not told it.
  std::string run(std::string_view command) const {
    std::string quoted;
    for (const char c : path_.string()) quoted += c == '\'' ? std::string{R"('\'')"} : std::string{c};
    const std::string line = fmt::format("cd '{}' && {{ {} >log 2>&1; printf $? >status; }}", quoted, command);
    // NOLINTNEXTLINE(bugprone-command-processor): $CXX may hold several words. Unlike system, it leaves SIGINT alone.
    if (std::FILE* shell = ::popen(line.c_str(), "w")) ::pclose(shell);
    return read("status");
  }

 private:
  std::filesystem::path path_;
};

}  // namespace

std::string compiler_identity() {
  return fmt::format("{}\n{}{}{}{}{}{}", environment("CXX"), compiler_command, builtins_header, dialect_header,
                     kernel_file_header, library_start, library_end);
}

std::string compile_library(const KernelSource& source, const LibraryOptions& options) {
  constexpr std::string_view command_not_found = "127";
  if (source.language != KernelLanguage::portable)
    fail(ErrorCode::unsupported, "{}: the CPU takes only portable kernels", source.name);
  const WorkFolder folder;
  folder.write("ingot/detail/cpu_builtins.hpp", builtins_header);
  folder.write("ingot/detail/cpu_dialect.hpp", dialect_header);
  folder.write("ingot/detail/kernel_file.hpp", kernel_file_header);
  std::string text = runtime::compiler_input(library_start, source, options);
  for (const auto& [name, value] : options.defines) text += fmt::format("#undef {}\n", name);
  folder.write("kernels.cpp", text.append(library_end));
  const std::string status = folder.run(compiler_command);
  if (status == command_not_found) {
    fail(ErrorCode::unsupported, "{}: the CPU needs a C++20 compiler for it; install g++, or name one in CXX\n{}",
         source.name, folder.read("log"));
  }
  require(status == "0", "{}: it does not compile for the CPU:\n{}", source.name, folder.read("log"));
  return folder.read("kernels.so");
}

std::vector<std::shared_ptr<const runtime::Function>> load_library(const std::string& bytes) {
  const WorkFolder folder;
  void* handle = ::dlopen(folder.write("kernels.so", bytes).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(ErrorCode::unsupported, "the compiled kernels cannot be loaded: {}", ::dlerror());
  const std::shared_ptr<void> library{handle, ::dlclose};
  const auto open = reinterpret_cast<OpenLibrary>(::dlsym(handle, "ingot_open"));
  if (open == nullptr) fail(ErrorCode::unsupported, "the compiled kernels cannot be loaded: {}", ::dlerror());
  detail::Table<detail::CpuKernel> kernels;
  open(detail::meet, detail::shared_array, &kernels);
  return functions_of(kernels, library);
}

}  // namespace ingot::cpu
