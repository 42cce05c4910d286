#include "runtime/cuda/nvrtc.hpp"

#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/fail.hpp"
#include "runtime/compilation.hpp"
#include "runtime/cuda/shared_library.hpp"

namespace ingot::cuda {
namespace {

constexpr std::string_view dialect =
#include "cuda_dialect.inc"
    ;

struct Nvrtc {
  SharedLibrary library = SharedLibrary::of_toolkit("NVRTC", "libnvrtc", "INGOT_NVRTC_LIBRARY");

  INGOT_ENTRY_POINT(version, nvrtcVersion);
  INGOT_ENTRY_POINT(error_text, nvrtcGetErrorString);
  INGOT_ENTRY_POINT(architecture_count, nvrtcGetNumSupportedArchs);
  INGOT_ENTRY_POINT(architectures, nvrtcGetSupportedArchs);
  INGOT_ENTRY_POINT(create, nvrtcCreateProgram);
  INGOT_ENTRY_POINT(destroy, nvrtcDestroyProgram);
  INGOT_ENTRY_POINT(compile, nvrtcCompileProgram);
  INGOT_ENTRY_POINT(log_size, nvrtcGetProgramLogSize);
  INGOT_ENTRY_POINT(log, nvrtcGetProgramLog);
  INGOT_ENTRY_POINT(cubin_size, nvrtcGetCUBINSize);
  INGOT_ENTRY_POINT(cubin, nvrtcGetCUBIN);
  INGOT_ENTRY_POINT(ptx_size, nvrtcGetPTXSize);
  INGOT_ENTRY_POINT(ptx, nvrtcGetPTX);

  /// It opens a second library by its bare name, which fails unless that is on the library path or open already.
  Nvrtc() {
    version(&major, &minor);
    SharedLibrary::open_beside(reinterpret_cast<void*>(version),
                               fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
  }

  int major = 0;
  int minor = 0;
};

const Nvrtc& nvrtc() {
  static const auto* const loaded = new Nvrtc;  // Never destroyed, since other threads may outlast main.
  return *loaded;
}

void require_success(nvrtcResult status) {
  if (status == NVRTC_SUCCESS) return;
  fail(status == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::unsupported, "NVRTC failed with {}",
       nvrtc().error_text(status));
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { nvrtc().destroy(&program); }
};

std::string read(nvrtcProgram program, decltype(Nvrtc::log_size) measure, decltype(Nvrtc::log) fill) {
  std::size_t size = 0;
  require_success(measure(program, &size));
  std::string contents(size, '\0');
  require_success(fill(program, contents.data()));
  return contents;
}

/// The newest that the compiler knows and the device can run.
int target_for(const Context& context) {
  int count = 0;
  require_success(nvrtc().architecture_count(&count));
  std::vector<int> known(count);
  require_success(nvrtc().architectures(known.data()));
  std::erase_if(known, [&](int architecture) { return architecture > context.architecture; });
  if (known.empty()) {
    fail(ErrorCode::unsupported,
         "{}: this NVRTC no longer compiles for sm_{}; INGOT_NVRTC_LIBRARY can name an older one", context.id,
         context.architecture);
  }
  return std::ranges::max(known);
}

/// In a namespace, the names of portable text hide CUDA's own, such as `norm`.
std::string text_of(const KernelSource& source, const LibraryOptions& options) {
  const std::string prelude =
      fmt::format("{}{}namespace ingot_file {{\n", runtime::line_directive("<dialect>"), dialect);
  return runtime::compiler_input(prelude, source, options) + (source.language == KernelLanguage::portable ? "}\n" : "");
}

std::vector<std::string> flags_for(std::string target, const KernelSource& source, const LibraryOptions& options) {
  std::vector<std::string> flags{"--gpu-architecture=" + std::move(target), "--std=c++20", "--disable-warnings"};
  if (options.fast_math) flags.emplace_back("--use_fast_math");
  if (source.language == KernelLanguage::portable) return flags;
  for (const std::string& root : toolkit_folders()) {
    for (const char* folder : {"include", "include/cccl"})
      flags.push_back(fmt::format("--include-path={}/{}", root, folder));
  }
  return flags;
}

}  // namespace

std::string identity_of_compiler(const Context& context) {
  const auto flags = flags_for(fmt::format("sm_{}", context.architecture), {}, {.fast_math = true});
  return fmt::format("NVRTC {}.{}\n{}\n{}", nvrtc().major, nvrtc().minor, fmt::join(flags, " "), text_of({}, {}));
}

std::string compile_image(const Context& context, const KernelSource& source, const LibraryOptions& options) {
  context.check(shutdown_status, "compiling");  // NVRTC calls the driver too.
  const int target = target_for(context);
  const bool is_exact = target == context.architecture;
  const auto flags = flags_for(fmt::format("{}_{}", is_exact ? "sm" : "compute", target), source, options);
  std::vector<const char*> arguments(flags.size());
  std::ranges::transform(flags, arguments.begin(), [](const std::string& flag) { return flag.c_str(); });

  const Nvrtc& compiler = nvrtc();
  nvrtcProgram program = nullptr;
  require_success(compiler.create(&program, text_of(source, options).c_str(), nullptr, 0, nullptr, nullptr));
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram> owner{program};
  const nvrtcResult status = compiler.compile(program, static_cast<int>(arguments.size()), arguments.data());
  if (status != NVRTC_SUCCESS) {
    std::string log = read(program, compiler.log_size, compiler.log);
    std::erase(log, '\0');
    require(status != NVRTC_ERROR_COMPILATION, "{} does not compile for {}:\n{}", source.name, context.id, log);
    fail(ErrorCode::unsupported, "{}: NVRTC failed with {}\n{}", source.name, compiler.error_text(status), log);
  }
  return is_exact ? read(program, compiler.cubin_size, compiler.cubin) : read(program, compiler.ptx_size, compiler.ptx);
}

}  // namespace ingot::cuda
