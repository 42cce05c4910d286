// Stored code is a line with the two flags and the quoted name of the source, and then the compiler's input.
#include "runtime/metal/program.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/fail.hpp"
#include "runtime/compilation.hpp"
#include "runtime/metal/context.hpp"
#include "runtime/metal/function.hpp"

namespace ingot::metal {
namespace {

using runtime::Argument;

constexpr std::string_view dialect =
#include "metal_dialect.inc"
    ;

constexpr int format_version = 1;

/// dialect.metal names a kernel with this, its own name, an underscore and a letter for each buffer.
constexpr std::string_view kernel_prefix = "ingot_kernel_";

struct Program {
  bool is_portable = false;
  bool fast_math = false;
  std::string name;
  std::string text;
};

Program unpack(const std::string& code) {
  std::istringstream fields{code};
  Program program;
  fields >> program.is_portable >> program.fast_math >> std::quoted(program.name);
  require(fields.get() == '\n', "stored Metal code has no header");
  program.text = code.substr(static_cast<std::size_t>(fields.tellg()));
  return program;
}

std::string prelude_for(const Context& context, bool fast_math) {
  return fmt::format("{}{}{}{}", is_apple_gpu(context.capabilities) ? "#define INGOT_APPLE_GPU 1\n" : "",
                     fast_math ? "#define INGOT_FAST_MATH 1\n" : "", runtime::line_directive("<dialect>"), dialect);
}

/// Left alone, Metal uses fast math and the system's newest language.
Owned<MTL::CompileOptions> options_for(bool fast_math) {
  Owned<MTL::CompileOptions> options{MTL::CompileOptions::alloc()->init()};
  options->setLanguageVersion(MTL::LanguageVersion3_0);
  if (responds_to(options.get(), "setMathMode:")) {  // From macOS 15 on.
    options->setMathMode(fast_math ? MTL::MathModeFast : MTL::MathModeSafe);
    options->setMathFloatingPointFunctions(fast_math ? MTL::MathFloatingPointFunctionsFast
                                                     : MTL::MathFloatingPointFunctionsPrecise);
  } else {
    options->setFastMathEnabled(fast_math);
  }
  return options;
}

Owned<MTL::Library> build(const Context& context, const Program& program) {
  const NS::String* text = NS::String::string(program.text.c_str(), NS::UTF8StringEncoding);
  require(text != nullptr && program.text.find('\0') == std::string::npos,
          "{} does not compile for {}: it is not text in UTF-8", program.name, context.id);
  NS::Error* error = nullptr;  // Warnings set it too.
  Owned<MTL::Library> library{context.device->newLibrary(text, options_for(program.fast_math).get(), &error)};
  if (!library) {
    fail(ErrorCode::invalid_argument, "{} does not compile for {}:\n{}", program.name, context.id, message_of(error));
  }
  return library;
}

void read_portable_symbol(Function& function, const std::string& symbol) {
  const std::size_t end = symbol.rfind('_');
  require(symbol.starts_with(kernel_prefix) && end > kernel_prefix.size(),
          "{}: portable source declares its kernels with INGOT_KERNEL", symbol);
  function.name = symbol.substr(kernel_prefix.size(), end - kernel_prefix.size());
  for (const char letter : symbol.substr(end + 1)) {
    const Argument of_device_memory = letter == 'i' ? Argument::in : Argument::out;
    function.arguments.push_back(letter == 'c' ? Argument::constant : of_device_memory);
  }
}

void read_native_arguments(Function& function, const std::vector<MTL::Binding*>& bindings) {
  for (const MTL::Binding* binding : bindings) {
    const std::size_t index = binding->index();
    require(binding->type() == MTL::BindingTypeBuffer && index <= max_kernel_buffers,
            "{}: a kernel takes its parameter struct as buffer 0, up to {} more buffers, and no other resource",
            function.name, max_kernel_buffers);
    if (index == 0) {
      require(binding->access() == MTL::BindingAccessReadOnly,
              "{}: buffer 0 is the parameter struct, as `constant Parameters&`", function.name);
      continue;
    }
    function.arguments.resize(std::max(function.arguments.size(), index), Argument::in);
    if (binding->access() != MTL::BindingAccessReadOnly) function.arguments[index - 1] = Argument::out;
  }
}

std::optional<std::size_t> parameter_bytes_in(const std::vector<MTL::Binding*>& bindings) {
  for (const MTL::Binding* binding : bindings) {
    if (binding->type() != MTL::BindingTypeBuffer || binding->index() != 0) continue;
    if (const std::size_t bytes = static_cast<const MTL::BufferBinding*>(binding)->bufferDataSize()) return bytes;
  }
  return std::nullopt;
}

/// Gives the bindings of the kernel's arguments.
std::vector<MTL::Binding*> make_pipeline(const Context& context, Function& function, const MTL::Function& code) {
  const NS::Dictionary* constants = code.functionConstantsDictionary();  // Metal would abort on them.
  require(constants == nullptr || constants->count() == 0,
          "{}: a kernel is specialized by defines, not by function constants", function.name);
  MTL::ComputePipelineReflection* reflection = nullptr;
  NS::Error* error = nullptr;
  function.pipeline.reset(context.device->newComputePipelineState(
      &code, MTL::PipelineOptionArgumentInfo | MTL::PipelineOptionBufferTypeInfo, &reflection, &error));
  if (!function.pipeline) {
    fail(ErrorCode::invalid_argument, "{} does not compile for {}:\n{}", function.name, context.id, message_of(error));
  }
  auto bindings = elements_of<MTL::Binding>(reflection ? reflection->bindings() : nullptr);
  std::erase_if(bindings, [](const MTL::Binding* binding) { return !binding->isArgument(); });
  return bindings;
}

void read_limits(const Context& context, Function& function) {
  const std::uint64_t shared_bytes = function.pipeline->staticThreadgroupMemoryLength();
  const std::uint64_t most_shared_bytes = context.device->maxThreadgroupMemoryLength();
  require(shared_bytes <= most_shared_bytes, "{}: it needs {} bytes of shared memory, and {} has {}", function.name,
          shared_bytes, context.id, most_shared_bytes);
  function.max_group_size = static_cast<std::int64_t>(
      std::min<std::uint64_t>(function.pipeline->maxTotalThreadsPerThreadgroup(), context.capabilities.max_group_size));
  const MTL::Size sides = context.device->maxThreadsPerThreadgroup();
  function.max_group_sides = {sides.width, sides.height, sides.depth};
}

}  // namespace

std::string identity_of_compiler(const Context& context) {
  return fmt::format("{}\n{}", format_version, prelude_for(context, false));
}

std::string package_program(const Context& context, const KernelSource& source, const LibraryOptions& options) {
  std::ostringstream code;
  code << (source.language == KernelLanguage::portable) << ' ' << options.fast_math << ' ' << std::quoted(source.name)
       << '\n'
       << runtime::compiler_input(prelude_for(context, options.fast_math), source, options);
  return code.str();
}

std::vector<std::shared_ptr<const runtime::Function>> load_program(const Context& context, const std::string& code) {
  const Program program = unpack(code);
  const Owned<MTL::Library> library = build(context, program);
  std::vector<std::shared_ptr<const runtime::Function>> functions;
  for (const NS::String* symbol : elements_of<NS::String>(library->functionNames())) {
    const Owned<MTL::Function> compiled{context.made(library->newFunction(symbol), "a function")};
    if (compiled->functionType() != MTL::FunctionTypeKernel) continue;
    const auto function = std::make_shared<Function>();
    function->name = text_of(symbol);
    if (program.is_portable) read_portable_symbol(*function, text_of(symbol));
    const std::vector<MTL::Binding*> bindings = make_pipeline(context, *function, *compiled);
    if (!program.is_portable) read_native_arguments(*function, bindings);
    function->parameter_bytes = parameter_bytes_in(bindings);
    read_limits(context, *function);
    functions.push_back(function);
  }
  return functions;
}

}  // namespace ingot::metal
