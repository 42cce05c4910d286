#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <vector>

namespace ingot::doubles::cuda {

/// The machine that the stand-in pretends to be. ../README.md lists the variables that change it.
struct Settings {
  int devices;
  int driver_version;
  bool compiles_ptx;
  int architecture;  ///< Such as 90.
  int multiprocessors;
  std::size_t memory_bytes;  ///< Of each device.
  bool peer_access;
  CUresult initialization;  ///< What cuInit returns.
  bool report;
  std::vector<std::string> wrong_kernels;
  std::vector<std::string> unsupported_calls;

  static Settings from_environment();
};

}  // namespace ingot::doubles::cuda
