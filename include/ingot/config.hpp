#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/attention.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// The settings in a JSON file such as config.json, or in one object within it. Immutable; any thread may use it.
///
/// A key that is null counts as missing. One that is missing and has no fallback, or whose value is of another kind,
/// throws Error (bad_file) with the file and the key.
class Config {
 public:
  static constexpr std::int64_t max_size = std::int64_t{1} << 24;

  /// Throws Error (bad_file) unless the file is a JSON object.
  static Config load(const std::filesystem::path& file);

  bool contains(std::string_view key) const;

  /// Whether the key is there and null, which for some settings differs from its absence.
  bool is_null(std::string_view key) const;

  /// The object under a key; an empty one if the key is missing.
  Config section(std::string_view key) const;
  bool empty() const;
  std::vector<std::string> keys() const;

  /// An integer from 1 to `max_size`.
  std::int64_t size(std::string_view key, std::optional<std::int64_t> fallback = {}) const;
  std::int64_t integer(std::string_view key, std::optional<std::int64_t> fallback = {}) const;
  double number(std::string_view key, std::optional<double> fallback = {}) const;
  bool flag(std::string_view key, std::optional<bool> fallback = {}) const;
  std::string text(std::string_view key, std::optional<std::string_view> fallback = {}) const;

  /// A list of integers, or a single one; none if the key is missing.
  std::vector<std::int64_t> integers(std::string_view key) const;

  /// Lists, which are empty if the key is missing.
  std::vector<double> numbers(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;

  /// Throws Error (unsupported) with the key, its value and what would be `supported`.
  [[noreturn]] void refuse(std::string_view key, std::string_view supported = {}) const;

 private:
  friend struct detail::Access;
  struct State;

  explicit Config(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

/// The activation that transformers calls `config.text(key, fallback)`, in its gated form or not.
Activation read_activation(const Config& config, std::string_view key, std::string_view fallback, bool gated);

/// The token whose embedding a lookup does not train: `pad_token_id`, or the fallback if that is missing.
std::optional<std::int32_t> read_padding(const Config& config, std::optional<std::int32_t> fallback = {});

/// What a family's RoPE is where its settings are silent.
struct RopeDefaults {
  double theta = 10000;
  /// The part of a head that is rotated. If it is unset, the family rotates only whole heads.
  std::optional<double> part{};
  /// If it is set, the family knows no scaling but LongRoPE, which it also calls "su" and "yarn".
  std::optional<std::int64_t> longrope_context{};
};

/// From `rope_theta` and `rope_scaling`, or from `rope_parameters`.
RopeOptions read_rope(const Config& config, std::int64_t head_size, const RopeDefaults& defaults = {});

/// From one object in `config`, such as that of a type of layer in `rope_parameters`, and a theta for when it has none.
RopeOptions read_rope(const Config& config, const Config& rope, std::int64_t head_size, double theta);

}  // namespace ingot
