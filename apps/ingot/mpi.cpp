// Open MPI is loaded only under its mpirun, so that one program serves machines with and without it. In its binary
// interface, which has held since version 3, a handle is the address of an object in the library.
#include "mpi.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <ingot/error.hpp>
#include <limits>

#include "arguments.hpp"

namespace ingot::cli {
namespace {

#ifdef __APPLE__
constexpr auto mpi_library = "libmpi.40.dylib";
#else
constexpr auto mpi_library = "libmpi.so.40";
#endif

int number_in(const char* variable, int fallback) {
  const char* text = std::getenv(variable);
  return text ? static_cast<int>(parse_number<std::int64_t>(text, {0, std::numeric_limits<int>::max()})) : fallback;
}

void* mpi_symbol(void* library, const char* name) {
  void* symbol = ::dlsym(library, name);
  if (!symbol) throw Error{ErrorCode::unsupported, fmt::format("{} has no {}", mpi_library, name)};
  return symbol;
}

template <class... Arguments>
void call_mpi(void* library, const char* name, Arguments... arguments) {
  const int status = reinterpret_cast<int (*)(Arguments...)>(mpi_symbol(library, name))(arguments...);
  if (status != 0) throw Error{ErrorCode::network, fmt::format("{} failed with the code {}", name, status)};
}

}  // namespace

MpiJob::MpiJob()
    : local_rank_{number_in("OMPI_COMM_WORLD_LOCAL_RANK", 0)}, local_size_{number_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1)} {
  if (number_in("OMPI_COMM_WORLD_SIZE", 1) == 1) {
    if (number_in("PMI_SIZE", 1) == 1) return;
    throw Error{ErrorCode::unsupported, "several processes must be started by the mpirun of Open MPI"};
  }
  if constexpr (INGOT_MPI == 0) throw Error{ErrorCode::unsupported, "this ingot was built with INGOT_MPI=OFF"};
  library_ = ::dlopen(mpi_library, RTLD_NOW | RTLD_GLOBAL);
  if (!library_) throw Error{ErrorCode::unsupported, fmt::format("Open MPI cannot be loaded: {}", ::dlerror())};

  constexpr int only_this_thread_calls = 1;
  int provided = 0;
  call_mpi<int*, char***>(library_, "MPI_Init_thread", nullptr, nullptr, only_this_thread_calls, &provided);
  void* world = mpi_symbol(library_, "ompi_mpi_comm_world");
  call_mpi(library_, "MPI_Comm_rank", world, &group_.rank);
  call_mpi(library_, "MPI_Comm_size", world, &group_.size);
  group_.sum = [library = library_, world](const GroupSum& sum) {
    const std::span<float> values = sum.values;
    const std::vector own(values.begin(), values.end());
    call_mpi<const void*, void*>(library, "MPI_Allreduce", own.data(), values.data(), static_cast<int>(values.size()),
                                 mpi_symbol(library, "ompi_mpi_float"), mpi_symbol(library, "ompi_mpi_op_sum"), world);
  };
}

void MpiJob::finish() const {
  if (library_) call_mpi(library_, "MPI_Finalize");
}

}  // namespace ingot::cli
