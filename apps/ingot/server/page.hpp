#pragma once

#include <optional>
#include <string_view>

#include "server/http/server.hpp"

namespace ingot::server {

/// A file of the folder page/, which the build embeds: index.html for "/", and the others for "/page/NAME".
std::optional<HttpResponse> page_file(std::string_view path);

}  // namespace ingot::server
