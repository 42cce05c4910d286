#pragma once

#include <functional>
#include <initializer_list>

#include "arguments.hpp"
#include "output_files.hpp"

namespace ingot::cli {

/// The option --trace FILE.
class TraceFile {
 public:
  void declare(Arguments& arguments);

  /// Calls `work` and, if the option was given, writes its trace, also when it throws. The `others` are the files that
  /// it reads and writes.
  void around(std::initializer_list<NamedFile> others, const std::function<void()>& work) const;

 private:
  NamedFile file_{"--trace"};
};

}  // namespace ingot::cli
