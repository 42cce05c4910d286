#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <ingot/hub.hpp>
#include <map>
#include <optional>
#include <string>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace ingot::test {

namespace fs = std::filesystem;

inline constexpr auto model_name = "acme/tiny";
inline constexpr auto first_commit = "1111111111111111111111111111111111111111";
inline constexpr auto second_commit = "2222222222222222222222222222222222222222";

/// Gives each test an empty home, and none of the user's settings.
class HubFixture : public testing::Test {
 protected:
  HubFixture() {
    for (const char* name : {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME", "HF_TOKEN",
                             "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
                             "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HF_HUB_DISABLE_SYMLINKS"}) {
      set(name, std::nullopt);
    }
    set("HOME", home.path());
    set("no_proxy", "*");
    set("HF_HUB_ETAG_TIMEOUT", "3600");  // A busy machine must not cause a retry.
    set("HF_HUB_DOWNLOAD_TIMEOUT", "3600");
  }

  ~HubFixture() override {
    for (const auto& [name, value] : saved_) assign(name, value);
  }

  /// Sets or removes an environment variable until the test ends.
  void set(const std::string& name, const std::optional<std::string>& value) {
    const char* before = std::getenv(name.c_str());
    saved_.emplace(name, before ? std::optional<std::string>{before} : std::nullopt);
    assign(name, value);
  }

  /// A call for `fails` to match.
  static auto pulling(const PullOptions& options = {}, const std::string& name = model_name) {
    return [=] { pull(name, options); };
  }

  TemporaryFolder home;
  fs::path cache = home / ".cache/huggingface/hub";
  fs::path repository = cache / "models--acme--tiny";
  fs::path snapshot = repository / "snapshots" / first_commit;

 private:
  static void assign(const std::string& name, const std::optional<std::string>& value) {
    if (value) {
      ::setenv(name.c_str(), value->c_str(), 1);
    } else {
      ::unsetenv(name.c_str());
    }
  }

  std::map<std::string, std::optional<std::string>> saved_;
};

}  // namespace ingot::test
