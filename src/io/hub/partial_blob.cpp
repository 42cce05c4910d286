#include "io/hub/partial_blob.hpp"

#include <fstream>

#include "io/hub/waiting.hpp"

namespace ingot::hub {

PartialBlob::PartialBlob(const std::filesystem::path& path, const std::string& digest,
                         std::optional<std::uint64_t> full_size, const Monitor& monitor)
    : monitor_{monitor}, full_size_{full_size}, file_{path}, digest_{digest, full_size.value_or(0)} {
  size_ = read_back();
  if (size_ > full_size.value_or(size_) || size_ != file_.size()) clear();
}

std::uint64_t PartialBlob::read_back() {
  constexpr std::streamsize piece_bytes = 1 << 20;
  std::string piece(piece_bytes, '\0');
  std::ifstream earlier{file_.path(), std::ios::binary};
  std::uint64_t bytes = 0;
  while (earlier.read(piece.data(), piece_bytes).gcount() > 0) {
    check_cancellation(monitor_);
    digest_.add({piece.data(), static_cast<std::size_t>(earlier.gcount())});
    bytes += earlier.gcount();
  }
  return bytes;
}

void PartialBlob::append(std::string_view bytes) {
  file_.append(bytes);
  digest_.add(bytes);
  size_ += bytes.size();
}

void PartialBlob::clear() {
  file_.clear();
  digest_.restart(full_size_.value_or(0));
  size_ = 0;
}

bool PartialBlob::finish(const std::filesystem::path& destination) {
  if (!full_size_) {  // Git's digest starts with the size, which is known only now.
    digest_.restart(size_);
    read_back();
  }
  if (!digest_.matches()) {
    clear();
    return false;
  }
  file_.move_to(destination);
  return true;
}

}  // namespace ingot::hub
