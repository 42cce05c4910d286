#include "trace_file.hpp"

#include <ingot/error.hpp>
#include <ingot/trace.hpp>

#include "terminal.hpp"

namespace ingot::cli {

void TraceFile::declare(Arguments& arguments) {
  arguments.option("--trace FILE", path_, "Write a timeline of kernels, copies and waits, in Chrome's trace format");
}

void TraceFile::around(const std::function<void()>& work) const {
  if (!path_) {
    work();
    return;
  }
  const Trace trace;
  trace.save(*path_);  // A path that cannot be written costs no work.
  try {
    work();
  } catch (...) {
    try {
      trace.save(*path_);
    } catch (const Error& error) {
      tell("warning", error.what());
    }
    throw;
  }
  trace.save(*path_);
}

}  // namespace ingot::cli
