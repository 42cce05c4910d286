#include "doubles/cuda/driver/image.hpp"

#include <charconv>
#include <cstring>

#include "doubles/cuda/cubin.hpp"
#include "doubles/cuda/driver/driver.hpp"

namespace ingot::doubles::cuda {
namespace {

// NVIDIA does not document these layouts. They are what its compilers write.
struct FatHeader {
  static constexpr std::string_view expected_magic = "\x50\xED\x55\xBA";

  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t payload_bytes;
};

struct FatEntry {
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint16_t cubin = 2;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
  std::uint32_t compressed_bytes;
};

struct InfoRecord {
  static constexpr std::uint8_t sized = 4;
  static constexpr std::uint8_t register_count = 0x2F;

  std::uint8_t format;
  std::uint8_t attribute;
  std::uint16_t bytes;
};

struct Contents {
  std::vector<const char*> cubins;
  std::vector<std::string_view> texts;
};

template <class T>
T read(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

bool starts_with(const char* image, std::string_view magic) {
  return std::strncmp(image, magic.data(), magic.size()) == 0;  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

Contents unpack_fat_binary(const char* image) {
  Contents contents;
  const auto header = read<FatHeader>(image);
  const char* end = image + header.header_bytes + header.payload_bytes;
  for (const char* at = image + header.header_bytes; at < end;) {
    const auto entry = read<FatEntry>(at);
    rule(entry.compressed_bytes == 0, "the stand-in cannot read a compressed fat binary");
    const char* payload = at + entry.header_bytes;
    if (entry.kind == FatEntry::cubin) contents.cubins.push_back(payload);
    if (entry.kind == FatEntry::ptx) contents.texts.emplace_back(payload, ::strnlen(payload, entry.payload_bytes));
    at = payload + entry.payload_bytes;
  }
  return contents;
}

int number_after(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(label);
  if (at == std::string_view::npos) throw Status{CUDA_ERROR_INVALID_IMAGE};
  int number = 0;
  std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
  return number;
}

int architecture_of(std::string_view ptx) { return number_after(ptx, ".target sm_"); }

int architecture_of(const char* cubin) {
  const auto header = read<Elf64_Ehdr>(cubin);
  return static_cast<int>((header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xFF);
}

// Of the toolkit that wrote it. PTX 8.4 came with CUDA 12.4, 8.7 with 12.8, and 9.0 with 13.0.
int cuda_version_of(std::string_view ptx) {
  const int major = number_after(ptx, ".version ");
  const int minor = number_after(ptx, fmt::format(".version {}.", major));
  return (major + 4) * 1000 + (major == 8 && minor > 5 ? minor + 1 : minor) * 10;
}

std::map<std::string, int> registers_in(const char* cubin) {
  const auto header = read<Elf64_Ehdr>(cubin);
  const auto section = [&](std::size_t index) {
    return read<Elf64_Shdr>(cubin + header.e_shoff + index * header.e_shentsize);
  };
  std::map<std::string, int> registers;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr info = section(index);
    if (std::string_view{cubin + section(header.e_shstrndx).sh_offset + info.sh_name} != ".nv.info") continue;
    const Elf64_Shdr symbols = section(info.sh_link);
    for (const char* at = cubin + info.sh_offset; at < cubin + info.sh_offset + info.sh_size;) {
      const auto record = read<InfoRecord>(at);
      at += sizeof record;
      if (record.attribute == InfoRecord::register_count) {
        const auto [symbol_index, count] = read<std::array<int, 2>>(at);
        const auto symbol = read<Elf64_Sym>(cubin + symbols.sh_offset + symbol_index * sizeof(Elf64_Sym));
        registers[cubin + section(symbols.sh_link).sh_offset + symbol.st_name] = count;
      }
      if (record.format == InfoRecord::sized) at += record.bytes;
    }
  }
  return registers;
}

// A cubin serves later devices of its own generation.
const char* best_cubin(const std::vector<const char*>& cubins, int device) {
  const char* best = nullptr;
  for (const char* cubin : cubins) {
    const int own = architecture_of(cubin);
    if (own / 10 == device / 10 && own <= device && (!best || own > architecture_of(best))) best = cubin;
  }
  return best;
}

// The newest that the device can run, or else the oldest.
std::string_view best_text(const std::vector<std::string_view>& texts, int device) {
  rule(!texts.empty(), "the stand-in runs PTX, and the image has none");
  std::map<int, std::string_view> by_architecture;
  for (const std::string_view text : texts) by_architecture[architecture_of(text)] = text;
  const auto later = by_architecture.upper_bound(device);
  return (later == by_architecture.begin() ? later : std::prev(later))->second;
}

}  // namespace

Image read_image(const void* image, const Settings& settings) {
  const auto* bytes = static_cast<const char*>(image);
  const bool is_cubin = starts_with(bytes, ELFMAG);
  Contents contents;
  if (is_cubin) {
    contents.cubins = {bytes};
    const auto appended = read<AppendedPtx>(bytes + AppendedPtx::position);
    if (appended.mark == AppendedPtx::expected_mark) contents.texts = {bytes + appended.offset};
  } else if (starts_with(bytes, FatHeader::expected_magic)) {
    rule(address_of(image) % alignof(FatHeader) == 0, "a fat binary must be aligned to 8 bytes");
    contents = unpack_fat_binary(bytes);
  } else {
    contents.texts = {bytes};
  }

  const std::string_view text = best_text(contents.texts, settings.architecture);
  if (const char* cubin = best_cubin(contents.cubins, settings.architecture)) {
    if (cuda_version_of(text) / 1000 > settings.driver_version / 1000) throw Status{CUDA_ERROR_INVALID_IMAGE};
    return {text, registers_in(cubin)};
  }
  if (is_cubin || architecture_of(text) > settings.architecture) throw Status{CUDA_ERROR_NO_BINARY_FOR_GPU};
  if (!settings.compiles_ptx || cuda_version_of(text) > settings.driver_version) {
    throw Status{CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
  }
  return {text};
}

}  // namespace ingot::doubles::cuda
