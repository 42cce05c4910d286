#pragma once

#include <openssl/evp.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace ingot::hub {

/// Checks a file, piece by piece, against the name that the hub gives it: SHA-256 for an LFS file, else Git's blob id.
class Digest {
 public:
  Digest(std::string expected, std::uint64_t file_size);

  void restart(std::uint64_t file_size);
  void add(std::string_view bytes);
  /// Only restart() may follow.
  bool matches();

 private:
  std::string expected_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), &EVP_MD_CTX_free};
};

}  // namespace ingot::hub
