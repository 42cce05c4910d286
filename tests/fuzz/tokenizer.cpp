#include "fuzz/tokenizer.hpp"

#include <cstdint>

// An input that starts with a brace is a tokenizer.json, a NUL and a text. Any other is edits to a seed and then a
// text, which spares the fuzzer from keeping the JSON whole.
//
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ingot::test;
  static const TemporaryFolder for_file;
  static const TemporaryFolder for_edits;
  const std::string_view input{reinterpret_cast<const char*>(bytes), size};
  if (input.starts_with('{')) {
    const std::size_t end = input.find('\0');
    write_file(for_file / "tokenizer.json", input.substr(0, end));
    tokenizes(for_file.path(), input.substr(end + 1));  // Without a NUL, the file is the text too.
  } else {
    tokenizes_with_edited_seed(for_edits, input);
  }
  return 0;
}
