#include "runtime/cuda/shared_library.hpp"

#include <dlfcn.h>

#include <vector>

#include "base/fail.hpp"
#include "runtime/cuda/api.hpp"
#include "runtime/open_library.hpp"

namespace ingot::cuda {

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders{environment("CUDA_HOME"), "/usr/local/cuda"};
  std::erase(folders, "");
  return folders;
}

SharedLibrary SharedLibrary::of_driver() {
  return {"CUDA",
          runtime::open_library("CUDA", "INGOT_CUDA_LIBRARY", {"libcuda.so.1"}, "it comes with NVIDIA's driver")};
}

SharedLibrary SharedLibrary::of_toolkit(std::string_view name, std::string_view stem, const char* variable) {
  std::vector<std::string> folders{""};
  for (const std::string& root : toolkit_folders()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  std::vector<std::string> files;
  for (int major = cu.version / 1000; major >= least_driver_version / 1000; --major) {
    for (const std::string& folder : folders) files.push_back(fmt::format("{}{}.so.{}", folder, stem, major));
  }
  return {name, runtime::open_library(name, variable, std::move(files),
                                      fmt::format("it comes with the CUDA toolkit, and {} can name it", variable))};
}

void SharedLibrary::open_beside(const void* function, std::string_view file) {
  Dl_info library{};
  if (::dladdr(function, &library) == 0) return;
  const std::string_view path = library.dli_fname;
  ::dlopen(fmt::format("{}{}", path.substr(0, path.rfind('/') + 1), file).c_str(), RTLD_NOW | RTLD_LOCAL);
}

void* SharedLibrary::address_of(const char* symbol) const {
  void* address = ::dlsym(handle_, symbol);
  if (!address) fail(ErrorCode::unsupported, "the {} library lacks {}; update it", name_, symbol);
  return address;
}

}  // namespace ingot::cuda
