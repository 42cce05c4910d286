#include "runtime/opencl/api.hpp"

#include <dlfcn.h>

#include "base/fail.hpp"
#include "runtime/open_library.hpp"

namespace ingot::opencl {
namespace {

void* open_opencl() {
  constexpr const char* variable = "INGOT_OPENCL_LIBRARY";
  // The OpenCL that the program links, or that a tool such as oclgrind preloads, is the one whose handles it has.
  const bool is_linked = ::dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr;
  if (is_linked && environment(variable).empty()) return RTLD_DEFAULT;
  return runtime::open_library("OpenCL", variable, {"libOpenCL.so.1"}, "it comes with a GPU's driver");
}

template <class Signature>
void resolve(EntryPoint<Signature>& entry, void* library, const char* symbol) {
  entry.address = reinterpret_cast<Signature*>(::dlsym(library, symbol));
  if (!entry.address) fail(ErrorCode::unsupported, "the OpenCL library lacks {}; Ingot needs OpenCL 1.2", symbol);
}

std::string_view name_of(cl_int status) {
  switch (status) {
#define INGOT_NAME(name) \
  case name: return #name;
    INGOT_NAME(CL_DEVICE_NOT_AVAILABLE)
    INGOT_NAME(CL_COMPILER_NOT_AVAILABLE)
    INGOT_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    INGOT_NAME(CL_OUT_OF_RESOURCES)
    INGOT_NAME(CL_OUT_OF_HOST_MEMORY)
    INGOT_NAME(CL_BUILD_PROGRAM_FAILURE)
    INGOT_NAME(CL_MAP_FAILURE)
    INGOT_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    INGOT_NAME(CL_INVALID_VALUE)
    INGOT_NAME(CL_INVALID_COMMAND_QUEUE)
    INGOT_NAME(CL_INVALID_MEM_OBJECT)
    INGOT_NAME(CL_INVALID_BINARY)
    INGOT_NAME(CL_INVALID_BUILD_OPTIONS)
    INGOT_NAME(CL_INVALID_KERNEL_NAME)
    INGOT_NAME(CL_INVALID_ARG_SIZE)
    INGOT_NAME(CL_INVALID_KERNEL_ARGS)
    INGOT_NAME(CL_INVALID_WORK_GROUP_SIZE)
    INGOT_NAME(CL_INVALID_OPERATION)
#undef INGOT_NAME
    default: return "an OpenCL error";
  }
}

ErrorCode code_of(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY: return ErrorCode::out_of_memory;
    case CL_COMPILER_NOT_AVAILABLE: return ErrorCode::unsupported;
    case CL_INVALID_COMMAND_QUEUE: return ErrorCode::device_lost;
    default:
      const bool is_invalid = status <= CL_INVALID_VALUE && status >= CL_INVALID_DEVICE_PARTITION_COUNT;
      return is_invalid ? ErrorCode::invalid_argument : ErrorCode::device_lost;
  }
}

}  // namespace

void load_api() {
  void* library = open_opencl();
#define INGOT_RESOLVE(member, symbol) resolve(cl.member, library, #symbol);
  INGOT_OPENCL_ENTRY_POINTS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
}

Error error_of(cl_int status, std::string_view device, std::string_view action) {
  return {code_of(status), fmt::format("{}: {} failed with {} ({})", device, action, name_of(status), status)};
}

}  // namespace ingot::opencl
