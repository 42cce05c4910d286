#include "fuzz/safetensors.hpp"

// The first byte says what the rest is: a whole file, an index of shards, or a header with a NUL and then its data.
// The last form spares the fuzzer from keeping the header's length right.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace ingot::test;
  static const TemporaryFolder folder;
  if (size == 0) return 0;
  const std::string_view input{reinterpret_cast<const char*>(bytes) + 1, size - 1};

  if (bytes[0] == 'i') {
    write_file(folder / "shard", safetensors_file(R"({"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}})", "1"));
    write_file(folder / "model.safetensors.index.json", input);
    reads_whole(folder.path());
    return 0;
  }
  const std::size_t end = input.find('\0');
  const bool is_whole = bytes[0] == 'f' || end == std::string_view::npos;
  write_file(folder / "file", is_whole ? input : safetensors_file(input.substr(0, end), input.substr(end + 1)));
  reads_whole(folder / "file");
  return 0;
}
