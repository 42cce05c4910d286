#include "io/hub/partial_blob.hpp"

#include <fstream>

#include "io/hub/waiting.hpp"

namespace ingot::hub {

PartialBlob::PartialBlob(const std::filesystem::path& path, const std::string& digest, std::uint64_t full_size,
                         const Monitor& monitor)
    : file_{path}, digest_{digest, full_size} {
  constexpr std::streamsize piece_bytes = 1 << 20;
  std::string piece(piece_bytes, '\0');
  std::ifstream earlier{path, std::ios::binary};
  while (earlier.read(piece.data(), piece_bytes).gcount() > 0) {
    check_cancellation(monitor);
    digest_.add({piece.data(), static_cast<std::size_t>(earlier.gcount())});
    size_ += earlier.gcount();
  }
  if (size_ > full_size || size_ != file_.size()) clear();
}

void PartialBlob::append(std::string_view bytes) {
  file_.append(bytes);
  digest_.add(bytes);
  size_ += bytes.size();
}

void PartialBlob::clear() {
  file_.clear();
  digest_.restart();
  size_ = 0;
}

bool PartialBlob::finish(const std::filesystem::path& destination) {
  if (!digest_.matches()) {
    clear();
    return false;
  }
  file_.move_to(destination);
  return true;
}

}  // namespace ingot::hub
