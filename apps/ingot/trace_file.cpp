#include "trace_file.hpp"

#include <ingot/error.hpp>
#include <ingot/trace.hpp>

#include "terminal.hpp"

namespace ingot::cli {
namespace {

constexpr Signature trace_signature{0, "{\"traceEvents\": [\n"};

}  // namespace

void TraceFile::declare(Arguments& arguments) {
  arguments.option("--trace FILE", file_.path,
                   "Write a timeline of kernels, copies and waits, in Chrome's trace format");
}

void TraceFile::around(std::initializer_list<NamedFile> others, const std::function<void()>& work) const {
  if (!file_.path) {
    work();
    return;
  }
  require_harmless(file_, trace_signature, others);
  const Trace trace;
  try {
    work();
  } catch (...) {
    try {
      const std::string path = holds_data(*file_.path) ? *file_.path + ".failed" : *file_.path;
      require_harmless({file_.option, path}, trace_signature, others);
      trace.save(path);
      if (path != file_.path) tell("note", "the earlier trace stays, and that of this failure is " + path);
    } catch (const Error& error) {
      tell("warning", error.what());
    }
    throw;
  }
  trace.save(*file_.path);
}

}  // namespace ingot::cli
