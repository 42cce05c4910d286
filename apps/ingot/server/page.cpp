#include "server/page.hpp"

#include <array>

namespace ingot::server {
namespace {

struct PageFile {
  std::string_view path;
  std::string_view type;
  std::string_view text;
};

constexpr auto page_files = std::to_array<PageFile>({
#include "page.inc"
});

}  // namespace

std::optional<HttpResponse> page_file(std::string_view path) {
  for (const PageFile& file : page_files) {
    if (file.path == path) return HttpResponse{200, {{"Content-Type", std::string{file.type}}}, std::string{file.text}};
  }
  return std::nullopt;
}

}  // namespace ingot::server
