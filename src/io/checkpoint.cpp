// A safetensors file is a little-endian 64-bit length, a JSON header of that length, and the tensors' bytes with no
// gap.
#include "io/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <ingot/stream.hpp>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "io/json.hpp"
#include "tensor/storage.hpp"

namespace ingot::io {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little);

/// Bytes read at a time: few enough to be in the cache still when they are used.
constexpr std::uint64_t step = std::uint64_t{256} << 10;

constexpr std::array<std::pair<std::string_view, ElementType>, 13> type_names{{
    {"F32", ElementType::f32},
    {"F16", ElementType::f16},
    {"BF16", ElementType::bf16},
    {"F8_E4M3", ElementType::f8_e4m3},
    {"F8_E5M2", ElementType::f8_e5m2},
    {"I8", ElementType::i8},
    {"U8", ElementType::u8},
    {"I16", ElementType::i16},
    {"U16", ElementType::u16},
    {"I32", ElementType::i32},
    {"U32", ElementType::u32},
    {"I64", ElementType::i64},
    {"U64", ElementType::u64},
}};

std::vector<std::int64_t> sizes_in(const Json& list) {
  std::vector<std::int64_t> sizes;
  for (const Json& size : list.get_ref<const Json::array_t&>()) {
    if (!size.is_number_integer() || size.get<std::int64_t>() < 0)
      throw std::range_error{size.dump() + " is not a size"};
    sizes.push_back(size);
  }
  return sizes;
}

/// Its offset is from the end of the header.
StoredTensor parse_entry(const std::string& name, const Json& entry) {
  StoredTensor stored{.name = name, .type_name = entry.at("dtype"), .shape = Shape{sizes_in(entry.at("shape"))}};
  const std::vector<std::int64_t> range = sizes_in(entry.at("data_offsets"));
  if (range.size() != 2 || range[0] > range[1]) throw std::range_error{"\"data_offsets\" is not a range"};
  stored.offset = range[0];
  stored.bytes = range[1] - range[0];
  for (const auto& [type_name, type] : type_names) {
    if (type_name == stored.type_name) stored.type = type;
  }
  if (stored.type && storage_size(*stored.type, stored.shape.count()) != stored.bytes) {
    throw std::range_error{
        fmt::format("{} {} does not take {} bytes", stored.type_name, to_string(stored.shape), stored.bytes)};
  }
  return stored;
}

std::uint64_t read_header_length(const InputFile& file) {
  std::uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span{&length, 1}));
  if (length > max_json_bytes) {
    fail(ErrorCode::bad_file, "{}: not a safetensors file: its header would take {} bytes, over the limit of {}",
         file.path().string(), length, max_json_bytes);
  }
  if (length > file.size() - sizeof length) {
    fail(ErrorCode::bad_file, "{}: the file is cut off within its header", file.path().string());
  }
  return length;
}

/// What the headers of a checkpoint have taken. The limits are on the sum, since many shards can be links to one file.
struct HeaderTotals {
  std::uint64_t bytes = 0;
  std::size_t tensors = 0;
};

std::vector<StoredTensor> read_header(const fs::path& path, HeaderTotals& totals) {
  const auto file = std::make_shared<const InputFile>(path);
  const std::uint64_t length = read_header_length(*file);
  totals.bytes += length;
  if (totals.bytes > max_json_bytes) {
    fail(ErrorCode::bad_file, "{}: the headers of the shards take more than {} bytes", path.string(), max_json_bytes);
  }
  Json header = parse_json_object(file->read_text(sizeof length, length), path.string());
  header.erase("__metadata__");
  totals.tensors += header.size();
  if (totals.tensors > max_tensors) {
    fail(ErrorCode::bad_file, "{}: the checkpoint has more than {} tensors", path.string(), max_tensors);
  }

  std::vector<StoredTensor> tensors;
  for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
    try {
      tensors.push_back(parse_entry(name, entry));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      fail(ErrorCode::bad_file, "{}: the entry of \"{:.200}\" is damaged: {:.200}", path.string(), name, error.what());
    }
  }

  // With no overlap, the tensors can take no more memory than the file's size warrants.
  std::ranges::sort(tensors, {}, [](const StoredTensor& stored) { return std::pair{stored.offset, stored.bytes}; });
  const std::uint64_t start = sizeof length + length;
  std::uint64_t end = start;
  for (StoredTensor& stored : tensors) {
    stored.file = file;
    stored.offset += start;
    if (stored.offset != end) {
      fail(ErrorCode::bad_file, "{}: the header is damaged: \"{:.200}\" overlaps another tensor or leaves a gap",
           path.string(), stored.name);
    }
    end += stored.bytes;
  }
  if (end != file->size()) {
    fail(ErrorCode::bad_file, "{}: the file is {}: it has {} bytes but its header describes {}", path.string(),
         end > file->size() ? "cut off" : "too long", file->size(), end);
  }
  return tensors;
}

std::vector<fs::path> files_of(const fs::path& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {path};
  if (is_listed(path / hub::weights_file)) return {path / hub::weights_file};
  if (!is_listed(path / hub::index_file)) {
    fail(ErrorCode::bad_file, "{}: there is no {}, nor a {} that lists its shards; other formats are not read",
         path.string(), hub::weights_file, hub::index_file);
  }
  std::vector<fs::path> shards;
  for (const std::string& name : read_index(path / hub::index_file)) shards.push_back(path / name);
  return shards;
}

Tensor read_part(const StoredTensor& stored, const Shape& shape, std::uint64_t skipped_bytes, Device device,
                 const StoredTensor::Check& check) {
  if (!stored.type) {
    fail(ErrorCode::unsupported, "{}: \"{}\" has the type {:.20}, which is not supported", stored.file->path().string(),
         stored.name, stored.type_name);
  }
  Tensor result = Tensor::empty(shape, *stored.type, device);
  if (tensor::DryRun::active()) return result;

  const Buffer buffer = result.buffer();
  std::vector<std::byte> staging(std::min(step, buffer.size()));
  for (std::uint64_t done = 0; done < buffer.size(); done += step) {
    const std::span part = std::span{staging}.first(std::min(step, buffer.size() - done));
    stored.read_bytes(skipped_bytes + done, part);
    if (check) check(part, skipped_bytes + done);
    Stream::current(device).copy(buffer.slice(done, part.size()), part);
  }
  return result;
}

}  // namespace

std::string_view safetensors_name(ElementType type) {
  for (const auto& [name, named] : type_names) {
    if (named == type) return name;
  }
  return {};
}

void StoredTensor::read_bytes(std::uint64_t start, std::span<std::byte> destination) const {
  rearranged ? rearranged(start, destination) : file->read(offset + start, destination);
}

void StoredTensor::read_padded_rows(std::int64_t first, std::int64_t count, std::span<std::byte> destination) const {
  const std::uint64_t length = bytes / (shape.count() / shape[-1]);
  const std::uint64_t stride = destination.size() / count;
  read_bytes(first * length, destination.first(count * length));
  for (std::int64_t row = count - 1; row >= 0 && stride > length; --row) {
    std::memmove(&destination[row * stride], &destination[row * length], length);
    std::ranges::fill(destination.subspan(row * stride + length, stride - length), std::byte{0});
  }
}

Tensor StoredTensor::read(Device device, const Check& check) const { return read_part(*this, shape, 0, device, check); }

Tensor StoredTensor::read_rows(std::int64_t first, std::int64_t count, Device device, const Check& check) const {
  return read_part(*this, shape.with(0, count), first == 0 ? 0 : bytes / shape[0] * first, device, check);
}

bool StoredTensor::equals(const StoredTensor& other, std::uint64_t limit) const {
  if (type_name != other.type_name || shape != other.shape || bytes != other.bytes) return false;
  for (std::uint64_t done = 0; done < std::min(bytes, limit); done += step) {
    std::vector<std::byte> own(std::min(step, bytes - done));
    std::vector<std::byte> others(own.size());
    read_bytes(done, own);
    other.read_bytes(done, others);
    if (own != others) return false;
  }
  return true;
}

bool has_checkpoint(const fs::path& folder) {
  return is_listed(folder / hub::weights_file) || is_listed(folder / hub::index_file);
}

std::set<std::string> read_index(const fs::path& index) {
  std::set<std::string> names = hub::shard_names(index);
  if (names.size() > max_shards) {
    fail(ErrorCode::bad_file, "{}: {} shards is over the limit of {}", index.string(), names.size(), max_shards);
  }
  return names;
}

Metadata read_metadata(const fs::path& file) {
  const InputFile input{file};
  const std::uint64_t length = read_header_length(input);
  const Json entries = parse_json_object(input.read_text(sizeof length, length), file.string())["__metadata__"];
  Metadata metadata;
  for (const auto& entry : entries.items()) {
    if (entry.value().is_string()) metadata[entry.key()] = entry.value();
  }
  return metadata;
}

Checkpoint open_checkpoint(const fs::path& path) {
  Checkpoint checkpoint;
  HeaderTotals totals;
  for (const fs::path& file : files_of(path)) {
    for (const StoredTensor& stored : read_header(file, totals)) {
      const auto [entry, is_new] = checkpoint.emplace(stored.name, stored);
      if (is_new) continue;
      fail(ErrorCode::bad_file, "{}: \"{:.200}\" is also in {}; the shards are not of one checkpoint", file.string(),
           stored.name, entry->second.file->path().filename().string());
    }
  }
  return checkpoint;
}

}  // namespace ingot::io
