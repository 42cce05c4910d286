#include <ingot/safetensors.hpp>
#include <ingot/stream.hpp>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "io/digest.hpp"
#include "io/json.hpp"
#include "io/output_file.hpp"
#include "io/sealed_tensors.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t seal_bytes = sizeof(std::uint64_t);

std::string_view bytes_of_word(const std::uint64_t& word) {
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

std::string header_of(const NamedTensors& tensors, io::Metadata metadata, bool is_sealed) {
  metadata["format"] = "pt";  // transformers asks for this.
  io::Json header{{"__metadata__", metadata}};
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::string_view type = io::safetensors_name(tensor.type());
    if (type.empty()) fail(ErrorCode::unsupported, "save_tensors: \"{}\" is {}, which cannot be saved", name, tensor);
    require(!header.contains(name), "save_tensors: the name \"{}\" is reserved", name);
    const std::uint64_t end = offset + tensor.buffer().size();
    header[name] = {{"dtype", type}, {"shape", tensor.shape().sizes()}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  if (is_sealed) {
    header[io::seal_name] = {
        {"dtype", "U8"}, {"shape", io::Json::array({seal_bytes})}, {"data_offsets", {offset, offset + seal_bytes}}};
  }
  try {
    std::string text = header.dump();
    text.resize(round_up(text.size(), sizeof offset), ' ');
    return text;
  } catch (const io::Json::type_error&) {
    fail(ErrorCode::invalid_argument, "save_tensors: a tensor's name is not UTF-8");
  }
}

void write_tensor_file(const fs::path& path, const NamedTensors& tensors, const io::Metadata& metadata,
                       bool is_sealed) {
  const std::string header = header_of(tensors, metadata, is_sealed);
  io::OutputFile file{path};
  io::Digest digest;
  const auto write = [&](std::string_view bytes) {
    file.write(bytes);
    if (is_sealed) digest.add(bytes);
  };
  write(bytes_of_word(header.size()));
  write(header);

  std::vector<char> staging(std::size_t{1} << 20);
  for (const auto& [name, tensor] : tensors) {
    const Buffer buffer = tensor.buffer();
    for (std::uint64_t done = 0; done < buffer.size(); done += staging.size()) {
      const std::span part = std::span{staging}.first(std::min<std::uint64_t>(staging.size(), buffer.size() - done));
      Stream::current(tensor.device()).copy(part, buffer.slice(done, part.size()));
      write({part.data(), part.size()});
    }
  }
  if (is_sealed) file.write(bytes_of_word(digest.value()));
  file.commit();
}

}  // namespace

void io::write_safetensors(const fs::path& path, const NamedTensors& tensors, const Metadata& metadata) {
  write_tensor_file(path, tensors, metadata, /*is_sealed=*/false);
}

void io::write_sealed_tensors(const fs::path& path, const NamedTensors& tensors, const Metadata& metadata) {
  write_tensor_file(path, tensors, metadata, /*is_sealed=*/true);
}

bool io::has_unbroken_seal(const fs::path& path) {
  const InputFile file{path};
  if (file.size() < seal_bytes) return false;
  const std::uint64_t covered = file.size() - seal_bytes;
  return file.read_text(covered, seal_bytes) == bytes_of_word(Digest{}.add(file, covered).value());
}

NamedTensors load_tensors(const fs::path& path, Device device, const Monitor& monitor) {
  const io::Checkpoint checkpoint = io::open_checkpoint(path);
  Progress progress{"load"};
  for (const auto& [name, stored] : checkpoint) progress.total += stored.bytes;
  monitor.report(progress);

  NamedTensors tensors;
  for (const auto& [name, stored] : checkpoint) {
    tensors.emplace(name, stored.read(device));
    progress.done += stored.bytes;
    monitor.report(progress);
  }
  return tensors;
}

void save_tensors(const fs::path& path, const NamedTensors& tensors) { io::write_safetensors(path, tensors, {}); }

}  // namespace ingot
