// Stored code is a line with the build's flags, a line for each kernel, an empty line, and the driver's binary. The
// signatures are stored because OpenCL describes arguments only for a program that was built from source.
#include "runtime/opencl/program.hpp"

#include <array>
#include <sstream>

#include "base/fail.hpp"
#include "runtime/compilation.hpp"
#include "runtime/opencl/buffer_lists.hpp"
#include "runtime/opencl/function.hpp"
#include "runtime/opencl/line_numbers.hpp"

namespace ingot::opencl {
namespace {

using runtime::Argument;

constexpr std::string_view dialect =
#include "opencl_dialect.inc"
    ;

constexpr std::string_view variadic_signatures =
#include "opencl_variadic.inc"
    ;

constexpr int format_version = 2;

// The names that dialect.cl gives to a kernel and to the one that tells the size of its parameters.
constexpr std::string_view kernel_prefix = "ingot_kernel_";
constexpr std::string_view size_prefix = "ingot_size_";

std::string flags_for(const Context& context, bool fast_math, std::string_view language = "CL1.2") {
  std::string flags = fmt::format("-cl-std={} -cl-kernel-arg-info -w", language);
  if (fast_math) return flags + " -cl-fast-relaxed-math";
  return context.divides_exactly ? flags + " -cl-fp32-correctly-rounded-divide-sqrt" : flags;
}

std::string prelude_for(const Context& context) {
  return fmt::format("{}#define INGOT_LARGEST_GROUP {}\n{}{}",
                     context.capabilities.fp64 ? "#define INGOT_FP64 1\n" : "", context.capabilities.max_group_size,
                     runtime::line_directive("<dialect>"), dialect);
}

struct CompilerInput {
  std::string text;
  std::string flags;
};

CompilerInput input_for(const Context& context, const KernelSource& source, const LibraryOptions& options) {
  const std::string text = runtime::compiler_input("", source, options);
  if (source.language == KernelLanguage::native) return {text, flags_for(context, options.fast_math)};
  if (const auto joined = with_buffers_joined(text)) {
    return {prelude_for(context) + *joined, flags_for(context, options.fast_math)};
  }
  // Most compilers allow variadic macros in any version of the language, and NVIDIA's does in 3.0.
  const bool has_version_3 = query<std::string>(cl.device_info, context.device, CL_DEVICE_VERSION) >= "OpenCL 3.0";
  return {fmt::format("{}{}{}", prelude_for(context), variadic_signatures, text),
          flags_for(context, options.fast_math, has_version_3 ? "CL3.0" : "CL1.2")};
}

/// `text` is the program's source, if it has one.
SharedProgram build(const Context& context, Owned<cl_program> program, const std::string& flags, std::string_view name,
                    const std::string& text = {}) {
  const cl_int status = cl.build_program(program.get(), 1, &context.device, flags.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log = query<std::string>(cl.build_info, program.get(), context.device, CL_PROGRAM_BUILD_LOG);
    fail(ErrorCode::invalid_argument, "{} does not compile for {}:\n{}", name, context.id,
         with_users_places(log, text));
  }
  check(status, context.id, fmt::format("compiling {}", name));
  return program;
}

std::vector<Signature::Pointer> pointers_of(cl_kernel kernel, std::string_view name, bool is_portable) {
  const auto space = [&](cl_uint index) {
    return query<cl_kernel_arg_address_qualifier>(cl.argument_info, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  };
  const auto type = [&](cl_uint index) {
    return query<std::string>(cl.argument_info, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  };
  const auto is_const = [&](cl_uint index) {
    return (query<cl_kernel_arg_type_qualifier>(cl.argument_info, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER) &
            CL_KERNEL_ARG_TYPE_CONST) != 0;
  };
  const auto count = query<cl_uint>(cl.kernel_info, kernel, CL_KERNEL_NUM_ARGS) - (is_portable ? 1 : 0);
  require(count > 0 && space(0) == CL_KERNEL_ARG_ADDRESS_PRIVATE,
          "{}: a kernel's first argument is its parameter struct, by value", name);

  std::vector<Signature::Pointer> pointers;
  for (cl_uint index = 1; index < count; ++index) {
    if (space(index) == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
      pointers.push_back({.kind = Argument::constant, .takes_offset = false});
    } else if (space(index) == CL_KERNEL_ARG_ADDRESS_GLOBAL && !type(index).starts_with("image")) {
      pointers.push_back({.kind = is_const(index) ? Argument::in : Argument::out, .takes_offset = false});
    } else {
      require(!pointers.empty() && !pointers.back().takes_offset && type(index) == "ulong",
              "{}: argument {} is neither a __global or __constant pointer nor the ulong offset of one", name, index);
      pointers.back().takes_offset = true;
    }
  }
  require(pointers.size() <= max_kernel_buffers, "{}: a kernel has at most {} buffers, and this has {}", name,
          max_kernel_buffers, pointers.size());
  return pointers;
}

Signature signature_of(const Context& context, cl_program program, const std::string& symbol, bool is_portable) {
  Signature signature{.name = symbol, .symbol = symbol};
  if (is_portable) {
    require(symbol.starts_with(kernel_prefix), "{}: portable source declares its kernels with INGOT_KERNEL", symbol);
    signature.name = symbol.substr(kernel_prefix.size());
    const Owned<cl_kernel> size = make_kernel(context, program, std::string{size_prefix} + signature.name);
    signature.parameter_bytes = query<std::array<std::size_t, 3>>(cl.group_info, size.get(), context.device,
                                                                  CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0];
  }
  signature.pointers = pointers_of(make_kernel(context, program, symbol).get(), signature.name, is_portable);
  return signature;
}

/// The name, the symbol, the parameters' size or 0, and each pointer's kind and whether it takes an offset.
std::string to_line(const Signature& signature) {
  std::string line = fmt::format("{} {} {}", signature.name, signature.symbol, signature.parameter_bytes.value_or(0));
  for (const auto& [kind, takes_offset] : signature.pointers) {
    line += fmt::format(" {} {:d}", static_cast<int>(kind), takes_offset);
  }
  return line + '\n';
}

Signature from_line(const std::string& line) {
  std::istringstream fields{line};
  Signature signature;
  std::size_t bytes = 0;
  fields >> signature.name >> signature.symbol >> bytes;
  if (bytes > 0) signature.parameter_bytes = bytes;
  int kind = 0;
  for (bool takes_offset = false; fields >> kind >> takes_offset;) {
    signature.pointers.push_back({.kind = static_cast<Argument>(kind), .takes_offset = takes_offset});
  }
  require(to_line(signature) == line + '\n' && signature.pointers.size() <= max_kernel_buffers,
          "stored OpenCL code has a damaged signature");
  return signature;
}

std::string binary_of(const Context& context, cl_program program) {
  std::string binary(query<std::size_t>(cl.program_info, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* destination = binary.data();
  check(cl.program_info(program, CL_PROGRAM_BINARIES, sizeof destination, static_cast<void*>(&destination), nullptr),
        context.id, "reading compiled code");
  return binary;
}

}  // namespace

std::string identity_of_compiler(const Context& context) {
  return fmt::format("{}\n{}\n{}\n{}\n{}{}", format_version,
                     query<std::string>(cl.device_info, context.device, CL_DEVICE_VERSION), flags_for(context, false),
                     flags_for(context, true), prelude_for(context), variadic_signatures);
}

std::string compile_program(Context& context, const KernelSource& source, const LibraryOptions& options) {
  const auto [text, flags] = input_for(context, source, options);
  const char* start = text.data();
  const std::size_t size = text.size();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> unbuilt{cl.program_from_source(context.handle(), 1, &start, &size, &status)};
  check(status, context.id, "reading " + source.name);
  const SharedProgram program = build(context, std::move(unbuilt), flags, source.name, text);
  if (query<std::size_t>(cl.program_info, program.get(), CL_PROGRAM_NUM_KERNELS) == 0) return flags + "\n\n";

  const bool is_portable = source.language == KernelLanguage::portable;
  std::string code = flags + '\n';
  std::istringstream symbols{query<std::string>(cl.program_info, program.get(), CL_PROGRAM_KERNEL_NAMES)};
  for (std::string symbol; std::getline(symbols, symbol, ';');) {
    if (is_portable && symbol.starts_with(size_prefix)) continue;
    code += to_line(signature_of(context, program.get(), symbol, is_portable));
  }
  return code + '\n' + binary_of(context, program.get());
}

std::vector<std::shared_ptr<const runtime::Function>> load_program(Context& context, const std::string& code) {
  const std::size_t header_end = code.find("\n\n");
  require(header_end != std::string::npos, "stored OpenCL code has no header");
  std::istringstream header{code.substr(0, header_end)};
  std::string flags;
  std::getline(header, flags);
  if (header.eof()) return {};

  const std::string_view binary = std::string_view{code}.substr(header_end + 2);
  const auto* start = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> unbuilt{
      cl.program_from_binary(context.handle(), 1, &context.device, &size, &start, nullptr, &status)};
  check(status, context.id, "loading compiled code");
  const SharedProgram program = build(context, std::move(unbuilt), flags, "stored code");

  std::vector<std::shared_ptr<const runtime::Function>> functions;
  for (std::string line; std::getline(header, line);) {
    functions.push_back(std::make_shared<Function>(context, program, from_line(line)));
  }
  return functions;
}

}  // namespace ingot::opencl
