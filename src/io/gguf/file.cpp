// A GGUF file is "GGUF", a version, the counts of tensors and of keys, each key with its value, each tensor's name,
// sizes, type and offset, and then, at a multiple of the alignment, the tensors' bytes. Numbers are little-endian.
#include "io/gguf/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/arithmetic.hpp"
#include "base/fail.hpp"

namespace ingot::gguf {
namespace {

namespace fs = std::filesystem;

enum class Kind : std::uint32_t { u8, i8, u16, i16, u32, i32, f32, flag, text, list, u64, i64, f64 };

/// Of one value, at least.
constexpr std::array<std::uint64_t, 13> kind_bytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

/// Goes through a header. With a file, it reads as much more of that as it needs.
class Cursor {
 public:
  Cursor(const fs::path& path, std::string_view header, std::size_t place)
      : path_{&path}, bytes_{header}, place_{place} {}
  Cursor(const io::InputFile& file, std::string& header, std::uint64_t limit)
      : path_{&file.path()}, file_{&file}, header_{&header}, limit_{limit} {}

  std::size_t place() const { return place_; }

  /// The result lasts until the next call, or without a file as long as the header.
  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size() - place_) read_on(count);
    place_ += count;
    return bytes_.substr(place_ - count, count);
  }

  template <class T>
  T number() {
    std::array<char, sizeof(T)> bytes{};
    std::ranges::copy(take(bytes.size()), bytes.begin());
    return std::bit_cast<T>(bytes);
  }

  std::string_view text() { return take(number<std::uint64_t>()); }

  Kind kind() {
    const auto code = number<std::uint32_t>();
    if (code >= kind_bytes.size()) reject("a value has the unknown type {}", code);
    return static_cast<Kind>(code);
  }

  /// Reads the start of a list.
  std::pair<Kind, std::uint64_t> list() {
    const Kind of_values = kind();
    const auto count = number<std::uint64_t>();
    if (of_values == Kind::list) reject("a list holds lists");
    if (count > max_list_values) reject("a list of {} values is over the limit of {}", count, max_list_values);
    return {of_values, count};
  }

  void skip_value() {
    const Kind own = kind();
    const auto [of_values, count] = own == Kind::list ? list() : std::pair{own, std::uint64_t{1}};
    if (of_values != Kind::text) take(count * kind_bytes[static_cast<std::size_t>(of_values)]);
    for (std::uint64_t i = 0; of_values == Kind::text && i < count; ++i) text();
  }

  io::Json value(Kind own) {  // NOLINT(misc-no-recursion): a list holds no lists
    switch (own) {
      case Kind::u8: return number<std::uint8_t>();
      case Kind::i8: return number<std::int8_t>();
      case Kind::u16: return number<std::uint16_t>();
      case Kind::i16: return number<std::int16_t>();
      case Kind::u32: return number<std::uint32_t>();
      case Kind::i32: return number<std::int32_t>();
      case Kind::u64: return number<std::uint64_t>();
      case Kind::i64: return number<std::int64_t>();
      case Kind::f32: return number<float>();
      case Kind::f64: return number<double>();
      case Kind::flag: return number<std::uint8_t>() != 0;
      case Kind::text: return text();
      case Kind::list: break;
    }
    const auto [of_values, count] = list();
    io::Json::array_t values(count);
    for (io::Json& element : values) element = value(of_values);
    return values;
  }

  template <class... Arguments>
  [[noreturn]] void reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    fail(ErrorCode::bad_file, "{}: the header is damaged: {}", path_->string(),
         fmt::format(format, std::forward<Arguments>(arguments)...));
  }

 private:
  void read_on(std::uint64_t count) {
    constexpr std::uint64_t least_read = 256 << 10;
    if (!file_ || count > file_->size() - place_) {
      fail(ErrorCode::bad_file, "{}: the file is cut off within its header, or that is damaged", path_->string());
    }
    if (place_ + count > limit_) {
      fail(ErrorCode::bad_file, "{}: the header takes more than the limit of {} bytes", path_->string(),
           max_header_bytes);
    }
    const std::uint64_t held = header_->size();
    header_->resize(std::min({std::max({place_ + count, 2 * held, least_read}), file_->size(), limit_}));
    file_->read(held, std::as_writable_bytes(std::span{*header_}.subspan(held)));
    bytes_ = *header_;
  }

  const fs::path* path_;
  const io::InputFile* file_ = nullptr;
  std::string* header_ = nullptr;
  std::uint64_t limit_ = 0;
  std::string_view bytes_;
  std::size_t place_ = 0;
};

void check_version(Cursor& cursor, const io::InputFile& file) {
  constexpr std::string_view magic = "GGUF";
  const std::string name = file.path().string();
  if (file.size() < magic.size() || cursor.take(magic.size()) != magic) {
    fail(ErrorCode::bad_file,
         "{}: not a GGUF file; a model is one of those, or a folder with config.json and safetensors weights", name);
  }
  const auto version = cursor.number<std::uint32_t>();
  if (version == 2U << 24 || version == 3U << 24)
    fail(ErrorCode::unsupported, "{}: a big-endian GGUF file is not supported", name);
  if (version != 2 && version != 3) {
    fail(ErrorCode::unsupported, "{}: GGUF version {} is not supported; Ingot reads 2 and 3", name, version);
  }
}

/// Its offset is from the start of the tensors' bytes.
Entry read_entry(Cursor& cursor, const std::shared_ptr<const io::InputFile>& file) {
  constexpr std::uint32_t max_rank = 4;
  constexpr std::uint64_t max_name_bytes = 1024;
  const std::string name{cursor.text()};
  if (name.size() > max_name_bytes) cursor.reject("a tensor's name has {} bytes", name.size());
  const auto rank = cursor.number<std::uint32_t>();
  if (rank == 0 || rank > max_rank) cursor.reject("\"{}\" has {} axes", name, rank);
  std::vector<std::int64_t> sizes(rank);
  std::uint64_t count = 1;
  for (std::uint32_t axis = rank; axis-- > 0;) {
    const auto size = cursor.number<std::uint64_t>();
    if (size == 0) cursor.reject("\"{}\" is empty", name);
    if (__builtin_mul_overflow(count, size, &count) || count >> 56 != 0)
      cursor.reject("\"{}\" is larger than any file", name);
    sizes[axis] = static_cast<std::int64_t>(size);
  }
  const Type& type =
      supported_type(cursor.number<std::uint32_t>(), fmt::format("{}: \"{}\"", file->path().string(), name));
  if (sizes.back() % type.weights != 0) {
    cursor.reject("the rows of \"{}\" have {} weights, which are not whole blocks of {}", name, sizes.back(),
                  type.name);
  }
  return {{.name = name,
           .type_name = std::string{type.name},
           .type = type.element,
           .shape = Shape{sizes},
           .file = file,
           .offset = cursor.number<std::uint64_t>(),
           .bytes = count / type.weights * type.bytes},
          &type};
}

/// With no overlap, the tensors can take no more memory than the file's size warrants.
void place_entries(std::vector<Entry>& entries, std::uint64_t start, std::uint64_t alignment, const Cursor& cursor) {
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.tensor.offset; });
  std::uint64_t end = 0;
  for (Entry& entry : entries) {
    io::StoredTensor& tensor = entry.tensor;
    if (tensor.offset < end || tensor.offset % alignment != 0 || tensor.offset >> 60 != 0) {
      cursor.reject("\"{}\" overlaps another tensor or is out of place", tensor.name);
    }
    end = tensor.offset + tensor.bytes;
    tensor.offset += start;
  }
  if (entries.empty()) return;
  const io::InputFile& file = *entries.back().tensor.file;
  if (start + end > file.size()) {
    fail(ErrorCode::bad_file, "{}: the file is cut off: it has {} bytes but its header describes {}",
         file.path().string(), file.size(), start + end);
  }
}

}  // namespace

File::File(const fs::path& path) {
  read_part(path, max_header_bytes);
  if (value("split.count") > 1) add_other_parts();
}

void File::read_part(const fs::path& path, std::uint64_t header_limit) {
  path_ = path;
  const auto file = std::make_shared<const io::InputFile>(path);
  Cursor cursor{*file, header_, header_limit};
  check_version(cursor, *file);
  const auto tensor_count = cursor.number<std::uint64_t>();
  const auto key_count = cursor.number<std::uint64_t>();
  if (tensor_count > io::max_tensors)
    cursor.reject("{} tensors is over the limit of {}", tensor_count, io::max_tensors);
  if (key_count > max_keys) cursor.reject("{} keys is over the limit of {}", key_count, max_keys);

  for (std::uint64_t i = 0; i < key_count; ++i) {
    const std::string key{cursor.text()};
    if (!places_.emplace(key, cursor.place()).second) cursor.reject("the key \"{:.200}\" comes twice", key);
    cursor.skip_value();
  }
  std::vector<Entry> entries;
  while (entries.size() < tensor_count) entries.push_back(read_entry(cursor, file));
  header_.resize(cursor.place());

  const io::Json alignment = has("general.alignment") ? value("general.alignment") : io::Json(32U);
  if (!alignment.is_number_unsigned() || alignment > 1U << 30 || !std::has_single_bit(alignment.get<std::uint64_t>())) {
    cursor.reject("general.alignment is no power of two");
  }
  place_entries(entries, round_up(std::uint64_t{cursor.place()}, alignment.get<std::uint64_t>()), alignment, cursor);
  for (const Entry& entry : entries) {
    if (!tensors_.emplace(entry.tensor.name, entry).second)
      cursor.reject("the tensor \"{}\" comes twice", entry.tensor.name);
  }
}

// Only the first part has the model's keys.
void File::add_other_parts() {
  const fs::path given = path_;
  const std::vector<std::string> names = names_of_parts(given.filename().string());
  if (value("split.count") != names.size()) {
    fail(ErrorCode::bad_file,
         "{}: this is one part of a split model, whose names must end as in -00001-of-{:0>5.5}.gguf", given.string(),
         value("split.count").is_number() ? value("split.count").dump() : "");
  }
  std::uint64_t header_bytes = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const fs::path path = given.parent_path() / names[i];
    if (!io::is_listed(path)) {
      fail(ErrorCode::bad_file, "{}: this part of the model is missing; all {} must be in one folder", path.string(),
           names.size());
    }
    File part;
    part.read_part(path, max_header_bytes - header_bytes);
    header_bytes += part.header_.size();
    const bool belongs = part.value("split.no") == i && part.value("split.count") == names.size();
    if (i == 0) {
      *this = std::move(part);
      if (belongs) continue;
    } else {
      tensors_.merge(part.tensors_);
      if (belongs && part.tensors_.empty() && tensors_.size() <= io::max_tensors) continue;
    }
    fail(ErrorCode::bad_file, "{}: this is not part {} of the same model as the others", path.string(), i + 1);
  }
  if (value("split.tensors.count") != tensors_.size()) {
    fail(ErrorCode::bad_file, "{}: the parts have {} tensors, which is not what split.tensors.count says",
         path_.string(), tensors_.size());
  }
}

io::Json File::value(std::string_view key) const {
  const auto found = places_.find(key);
  if (found == places_.end()) return nullptr;
  Cursor cursor{path_, header_, found->second};
  return cursor.value(cursor.kind());
}

std::vector<std::string_view> File::texts(std::string_view key) const {
  const auto found = places_.find(key);
  if (found == places_.end()) return {};
  Cursor cursor{path_, header_, found->second};
  const auto [of_values, count] = cursor.kind() == Kind::list ? cursor.list() : std::pair{Kind::list, std::uint64_t{0}};
  if (of_values != Kind::text) cursor.reject("{} is no list of texts", key);
  std::vector<std::string_view> list(count);
  for (std::string_view& text : list) text = cursor.text();
  return list;
}

std::vector<std::string> names_of_parts(const std::string& name) {
  constexpr std::string_view pattern = "-00000-of-00000.gguf";
  if (name.size() < pattern.size()) return {name};
  const std::string_view stem = std::string_view{name}.substr(0, name.size() - pattern.size());
  const char* digits = name.data() + stem.size() + pattern.rfind('-') + 1;
  std::size_t count = 0;
  std::from_chars(digits, name.data() + name.size(), count);
  std::vector<std::string> names(std::min(count, io::max_shards));
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}-{:05}-of-{:05}.gguf", stem, i + 1, count);
  return std::ranges::count(names, name) > 0 && count <= io::max_shards ? names : std::vector{name};
}

}  // namespace ingot::gguf
