#include "fuzz/gguf.hpp"

#include "support/files.hpp"

// The input is a whole file. Those of tests/data/gguf are the corpus to start from.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ingot::test;
  static const TemporaryFolder folder;
  write_file(folder / "model.gguf", {reinterpret_cast<const char*>(bytes), size});
  reads_as_gguf(folder / "model.gguf");
  return 0;
}
