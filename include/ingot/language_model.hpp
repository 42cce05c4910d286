#pragma once

#include <cstdint>
#include <filesystem>
#include <ingot/chat_template.hpp>
#include <ingot/element_type.hpp>
#include <ingot/generation.hpp>
#include <ingot/monitor.hpp>
#include <ingot/tokenizer.hpp>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace ingot {

/// How a model guesses the next tokens of a reply, so as to check several in one step. A guess is kept only if the
/// model chooses that token itself.
enum class Draft {
  off,
  lookup,  ///< What followed the same tokens earlier in the sequence, and what a grammar forces.
};

/// A path is that of a smaller model with the same tokenizer, which guesses where lookup is unsure.
using Drafting = std::variant<Draft, std::filesystem::path>;

/// The folders of LoRA adapters, by names of your choice.
using NamedAdapters = std::map<std::string, std::filesystem::path, std::less<>>;

struct LoadOptions {
  std::optional<Device> device{};  ///< Device::current() by default.
  /// By default quantized and GGUF files stay as they are stored, bf16 files stay bf16, and f32 and f16 files run in
  /// f32. A matrix that comes quantized is never rounded again by q4 to q8, but f32 and bf16 widen it.
  std::optional<Weights> weights{};
  /// The most tokens in a sequence: at most, and by default, the model's own limit.
  std::optional<std::int64_t> context{};
  bool random_weights = false;           ///< Needs only config.json. For measuring speed.
  std::optional<Tokenizer> tokenizer{};  ///< In place of the folder's.
  /// The folder of a LoRA adapter for this model. A tokenizer, chat template or generation_config.json in it
  /// replaces the model's.
  std::optional<std::filesystem::path> adapter{};
  Monitor monitor{};  ///< Stage "load".
  /// Applies the adapter even if it records that it was trained on other weights, which is otherwise Error (bad_file).
  bool any_base = false;
  /// How keys and values are kept: f32, bf16 or q8. By default f32 for weights in f32, and else bf16.
  std::optional<Weights> cache{};
  /// By default lookup, on a device where it changes no bit of a result, such as the CPU; on any other, off.
  std::optional<Drafting> draft{};
  /// In place of `adapter`: any number, which apply only where `with_adapter` or Request::adapter names one.
  NamedAdapters adapters{};
};

/// A model as it would be, or was, loaded.
struct ModelInfo {
  std::string model_type{};
  std::int64_t parameters = 0;
  std::int64_t vocabulary = 0;
  std::int64_t context = 0;
  Weights weights = Weights::f32;
  std::uint64_t weight_bytes = 0;
  std::uint64_t cache_bytes = 0;      ///< Of one Sequence that fills the context; its cache grows to this.
  std::uint64_t workspace_bytes = 0;  ///< The other buffers of that Sequence, at their largest.
  /// Of the matrix products that one more token adds to a prompt: two for each weight, without the head.
  std::int64_t token_operations = 0;
  std::uint64_t token_bytes = 0;  ///< Of the matrices that one generated token is multiplied by, with the head.
  Weights cache = Weights::f32;
  std::string quantization{};  ///< The formats of the matrices that come quantized, such as "Q4_K, Q6_K"; or empty.

  /// Throws Error (context_full), naming `what` and both numbers, if the context does not hold that many tokens.
  void require_fit(std::int64_t tokens, std::string_view what = "the text") const;
};

/// A model loaded from a Hugging Face folder or a GGUF file. Immutable: copies share the weights, and any threads may
/// use it at once.
class LanguageModel {
 public:
  /// Never uses the network. The files are checked, and the memory counted, before any weight is read.
  /// Throws Error: bad_file, unsupported, out_of_memory, cancelled, or invalid_argument for a context past the limit.
  static LanguageModel load(const std::filesystem::path& folder, const LoadOptions& options = {});

  /// The same checks and counts, with no weight read and no buffer allocated. config.json alone is enough.
  static ModelInfo inspect(const std::filesystem::path& folder, const LoadOptions& options = {});

  /// The same, and then throws Error (out_of_memory), with the format that would fit, if the device has no room for the
  /// weights. Call it before they are downloaded.
  static void require_memory(const std::filesystem::path& folder, const LoadOptions& options = {});

  const ModelInfo& info() const noexcept;
  Device device() const noexcept;

  /// This model with one of LoadOptions::adapters, and with that one's tokenizer, template and settings. It shares the
  /// weights. Throws Error (invalid_argument) if there is no such name.
  LanguageModel with_adapter(std::string_view name) const;

  /// A model loads without a usable tokenizer; this and `generate` then throw the reason.
  const Tokenizer& tokenizer() const;

  /// The folder's, if it has one. Likewise, this throws the reason why one is unusable.
  const std::optional<ChatTemplate>& chat_template() const;

  /// Continues a text as it is, with no chat template and with the tokens of Tokenizer::encode_prompt.
  /// An empty one starts from the model's start token.
  /// Throws Error (context_full), with both numbers and before any token, if the prompt is longer than the context.
  Generation generate(std::string_view prompt, const GenerateOptions& options = {},
                      const TokenCallback& on_token = {}) const;
  Generation generate(std::span<const TokenId> prompt, const GenerateOptions& options = {},
                      const TokenCallback& on_token = {}) const;
  Generation generate(std::initializer_list<TokenId> prompt, const GenerateOptions& options = {},
                      const TokenCallback& on_token = {}) const {
    return generate(std::span{prompt}, options, on_token);
  }

 private:
  friend struct detail::Access;
  struct State;

  explicit LanguageModel(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  std::shared_ptr<const State> state_;
};

}  // namespace ingot
