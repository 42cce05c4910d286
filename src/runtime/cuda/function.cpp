#include "runtime/cuda/function.hpp"

#include <array>
#include <charconv>
#include <optional>
#include <string_view>
#include <utility>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "runtime/cuda/library_call.hpp"
#include "runtime/kernel_state.hpp"

namespace ingot::cuda {
namespace {

using runtime::Argument;
using runtime::Launch;
using Addresses = std::array<void*, max_kernel_buffers>;
using SharedModule = std::shared_ptr<CUmod_st>;

Addresses addresses_of(const Launch& launch) {
  Addresses addresses{};
  for (std::size_t i = 0; i < launch.function->arguments.size(); ++i) {
    addresses[i] = to_pointer(address_of(launch.buffers[i]));
  }
  return addresses;
}

/// What dialect.cuh writes into a kernel's symbol.
struct Signature {
  std::string_view name;
  std::string_view kinds;  ///< A letter for each buffer; empty for a native kernel.
  unsigned dynamic_shared_bytes = 0;
};

/// Reads ingot_KINDS_BYTES_kernel_NAME. Any other symbol is the name of a native kernel.
Signature parse_symbol(std::string_view symbol) {
  constexpr std::string_view prefix = "ingot_";
  constexpr std::string_view marker = "_kernel_";
  const std::size_t kinds_end = symbol.find_first_not_of("ioc", prefix.size());
  const std::size_t bytes_end = symbol.find(marker);
  if (!symbol.starts_with(prefix) || bytes_end == std::string_view::npos || kinds_end >= bytes_end) return {symbol};

  Signature signature{symbol.substr(bytes_end + marker.size()),
                      symbol.substr(prefix.size(), kinds_end - prefix.size())};
  std::from_chars(&symbol[kinds_end + 1], &symbol[bytes_end], signature.dynamic_shared_bytes);
  return signature;
}

Argument kind_of(char letter) {
  if (letter == 'c') return Argument::constant;
  return letter == 'i' ? Argument::in : Argument::out;
}

class ModuleFunction final : public Function {
 public:
  /// The context is current.
  ModuleFunction(const Context& context, SharedModule code, CUfunction handle)
      : context_{context}, code_{std::move(code)}, handle_{handle} {
    // Left to its first launch, loading would wait for the device there, perhaps within a capture.
    context.check(cu.load_function(handle), "loading a kernel");
    const char* symbol = nullptr;
    context.check(cu.function_name(&symbol, handle), "reading a kernel's name");
    const Signature signature = parse_symbol(symbol);
    name = signature.name;
    read_parameters(signature.kinds);
    allow_dynamic_shared(signature.dynamic_shared_bytes);

    int threads = 0;
    context.check(cu.function_attribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle), name);
    max_group_size = threads;
  }

  void enqueue(CUstream stream, const Launch& launch) const override {
    Addresses addresses = addresses_of(launch);
    std::array<void*, 1 + max_kernel_buffers> values{const_cast<std::byte*>(launch.parameters.data())};
    for (std::size_t i = 0; i < arguments.size(); ++i) values[1 + i] = static_cast<void*>(&addresses[i]);
    const auto side = [](std::int64_t size) { return static_cast<unsigned>(size); };
    const Size3 grid = launch.groups;
    const Size3 block = launch.group_size;
    context_.check(cu.launch_kernel(handle_, side(grid.x), side(grid.y), side(grid.z), side(block.x), side(block.y),
                                    side(block.z), dynamic_shared_bytes_, stream, values.data(), nullptr),
                   name);
  }

 private:
  /// CUDA tells how many there are only by refusing the index after the last.
  std::optional<std::size_t> size_of_parameter(std::size_t index) const {
    std::size_t offset = 0;
    std::size_t bytes = 0;
    const CUresult status = cu.function_parameter(handle_, index, &offset, &bytes);
    if (status == CUDA_ERROR_INVALID_VALUE) return std::nullopt;
    context_.check(status, "reading a kernel's parameters");
    return bytes;
  }

  void read_parameters(std::string_view kinds) {
    parameter_bytes = size_of_parameter(0);
    require(parameter_bytes.has_value(), "{}: a kernel's first argument is its parameter struct, by value", name);
    for (const char letter : kinds) arguments.push_back(kind_of(letter));
    if (!kinds.empty()) return;
    while (const auto bytes = size_of_parameter(1 + arguments.size())) {
      arguments.push_back(Argument::out);
      require(*bytes == sizeof(void*), "{}: argument {} is not a pointer; scalars go in the first", name,
              arguments.size());
    }
    require(arguments.size() <= max_kernel_buffers, "{}: a kernel has at most {} buffers, and this has {}", name,
            max_kernel_buffers, arguments.size());
  }

  void allow_dynamic_shared(unsigned bytes) {
    if (bytes == 0) return;
    const CUresult status =
        cu.set_function_attribute(handle_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
    if (status == CUDA_ERROR_INVALID_VALUE) {
      fail(ErrorCode::unsupported, "{}: {} needs {} bytes of shared memory, more than it has", context_.id, name,
           bytes);
    }
    context_.check(status, name);
    dynamic_shared_bytes_ = bytes;
  }

  const Context& context_;
  SharedModule code_;
  CUfunction handle_;
  unsigned dynamic_shared_bytes_ = 0;
};

struct CalledFunction final : Function {
  void enqueue(CUstream stream, const Launch& launch) const override {
    const Addresses addresses = addresses_of(launch);
    routine({stream, std::span{addresses}.first(arguments.size())});
  }

  std::function<void(const LibraryCall&)> routine;
};

std::string remedy_for_refused_image(const Context& context) {
  if (cu.version / 1000 >= CUDA_VERSION / 1000) {
    return fmt::format("build Ingot with {} in INGOT_CUDA_ARCHITECTURES", context.architecture);
  }
  return fmt::format(
      "Ingot was built with CUDA {} and the driver supports {}: update it, or build with an older toolkit",
      version_name(CUDA_VERSION), version_name(cu.version));
}

SharedModule make_module(Context& context, const std::string& image) {
  CUmodule handle = nullptr;
  const CUresult status = context.call_beside_captures(cu.load_module, &handle, image.c_str());
  if (status == CUDA_SUCCESS) return Owned<CUmodule>{handle, {&context}};
  const Error error = error_of(status, context.id, "loading kernels");
  if (error.code() != ErrorCode::unsupported) throw Error{error};
  fail(error.code(), "{}; {}", error.what(), remedy_for_refused_image(context));
}

}  // namespace

std::vector<std::shared_ptr<const runtime::Function>> load_module(Context& context, const std::string& image) {
  const SharedModule code = make_module(context, image);
  const ContextScope scope{context};
  const RelaxedMode mode;
  unsigned count = 0;
  context.check(cu.function_count(&count, code.get()), "listing kernels");
  std::vector<CUfunction> handles(count);
  if (count > 0) context.check(cu.list_functions(handles.data(), count, code.get()), "listing kernels");

  std::vector<std::shared_ptr<const runtime::Function>> functions;
  functions.reserve(count);
  for (CUfunction handle : handles) functions.push_back(std::make_shared<ModuleFunction>(context, code, handle));
  return functions;
}

Kernel kernel_for_call(Device device, std::string name, std::vector<Argument> arguments,
                       std::function<void(const LibraryCall&)> enqueue) {
  require(device.type() == DeviceType::cuda, "{}: it is for CUDA, not for {}", name, device.id());
  auto function = std::make_shared<CalledFunction>();
  function->name = std::move(name);
  function->arguments = std::move(arguments);
  function->max_group_size = static_cast<std::int64_t>(device.capabilities().max_group_size);
  function->routine = std::move(enqueue);
  using State = detail::Access::State<Kernel>;
  return detail::Access::make<Kernel>(std::make_shared<const State>(State{device, std::move(function)}));
}

}  // namespace ingot::cuda
