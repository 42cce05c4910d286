#include "doubles/cuda/driver/settings.hpp"

#include <cstdlib>
#include <sstream>

namespace ingot::doubles::cuda {
namespace {

int number(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoi(text) : otherwise;
}

std::vector<std::string> list(const char* name) {
  const char* text = std::getenv(name);
  std::istringstream stream{text ? text : ""};
  std::vector<std::string> items;
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

}  // namespace

Settings Settings::from_environment() {
  return {.devices = number("STANDIN_CUDA_DEVICES", 1),
          .driver_version = number("STANDIN_CUDA_VERSION", CUDA_VERSION),
          .compiles_ptx = number("STANDIN_CUDA_COMPILES_PTX", 1) != 0,
          .architecture = number("STANDIN_CUDA_ARCHITECTURE", 90),
          .multiprocessors = number("STANDIN_CUDA_MULTIPROCESSORS", 4),
          .memory_bytes = static_cast<std::size_t>(number("STANDIN_CUDA_MEBIBYTES", 2048)) << 20,
          .peer_access = number("STANDIN_CUDA_PEER_ACCESS", 1) != 0,
          .initialization = static_cast<CUresult>(number("STANDIN_CUDA_INIT_RESULT", CUDA_SUCCESS)),
          .report = number("STANDIN_CUDA_REPORT", 0) != 0,
          .wrong_kernels = list("STANDIN_CUDA_WRONG_KERNELS"),
          .unsupported_calls = list("STANDIN_CUDA_UNSUPPORTED_CALLS")};
}

}  // namespace ingot::doubles::cuda
