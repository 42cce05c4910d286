#include "llama_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "arguments.hpp"

namespace ingot::cli {
namespace {

/// The lists are words with a space before and after each.
struct LlamaOption {
  enum Takes { nothing, value, maybe_value };

  std::string_view names;
  Takes takes = nothing;
  std::string_view becomes{};      ///< If it is empty, the option is dropped.
  std::string_view idle_values{};  ///< With one of these it is dropped too.
};

constexpr std::string_view model_argument = "MODEL";

constexpr auto llama_options = std::to_array<LlamaOption>({
    {" -m --model -hf -hfr --hf-repo ", LlamaOption::value, model_argument},
    {" -md --model-draft --spec-draft-model -hfd -hfrd --hf-repo-draft --spec-draft-hf ", LlamaOption::value,
     "--draft"},
    {" -a ", LlamaOption::value, "--alias"},
    {" -c ", LlamaOption::value, "--ctx-size"},
    {" -t --threads ", LlamaOption::value, "--threads", " -1 0 "},
    {" -np --parallel ", LlamaOption::value, "--parallel", " -1 "},
    {" -n --predict --n-predict ", LlamaOption::value, "--max-tokens", " -1 -2 "},
    {" -s --seed ", LlamaOption::value, "--seed", " -1 "},
    {" --temp ", LlamaOption::value, "--temperature"},
    {" --repeat-penalty ", LlamaOption::value, "--repetition-penalty"},
    {" -jf --json-schema-file ", LlamaOption::value, "--json-schema"},
    {" --grammar-file ", LlamaOption::value, "--grammar"},
    {" -to ", LlamaOption::value, "--timeout"},
    {" --cors-origins ", LlamaOption::value, "--allow-origin", " localhost "},
    {" --chat-template-kwargs ", LlamaOption::value, "--variables"},
    {" -rea --reasoning ", LlamaOption::value, "--reasoning", " auto "},
    {" --reasoning-format ", LlamaOption::value, "--reasoning-format", " auto deepseek "},
    {" --reasoning-budget ", LlamaOption::value, "--reasoning-budget", " -1 "},
    {" --stop ", LlamaOption::value, "--stop"},  // Its value may look like an option.
    {" --embedding ", LlamaOption::nothing, "--embeddings"},
    {" --rerank ", LlamaOption::nothing, "--reranking"},
    {" --no-ui --no-webui ", LlamaOption::nothing, "--no-page"},
    {" -v --log-verbose ", LlamaOption::nothing, "--verbose"},
    {" -fa --flash-attn -fit --fit ", LlamaOption::maybe_value},
    {" -ngl --gpu-layers --n-gpu-layers -b --batch-size -ub --ubatch-size -tb --threads-batch --threads-http -ctk "
     "--cache-type-k -ctv --cache-type-v --cache-reuse -cram --cache-ram -lm --load-mode --keep --prio --poll --numa "
     "-lv --verbosity --log-colors ",
     LlamaOption::value},
    {" --jinja --metrics -cb --cont-batching --mlock --mmap --no-mmap --warmup --no-warmup --slots --no-slots --ui "
     "--webui --no-context-shift --cache-prompt -kvu --kv-unified --swa-full --no-perf --no-mmproj --log-disable "
     "--log-timestamps --log-prefix "},
});

bool has_word(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos && list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

}  // namespace

std::vector<std::string> from_llama_options(const std::vector<std::string>& words) {
  std::vector<std::string> own;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto* option =
        std::ranges::find_if(llama_options, [&](const auto& each) { return has_word(each.names, *word); });
    const bool is_last = word + 1 == words.end();
    if (option == llama_options.end()) {
      own.push_back(*word);
    } else if (option->takes == LlamaOption::maybe_value) {
      if (!is_last && has_word(" on off auto 0 1 ", word[1])) ++word;
    } else if (option->takes == LlamaOption::nothing) {
      if (!option->becomes.empty()) own.emplace_back(option->becomes);
    } else if (is_last) {
      throw UsageError{fmt::format("{} needs a value", *word)};
    } else if (++word; !option->becomes.empty() && !has_word(option->idle_values, *word)) {
      if (option->becomes != model_argument) own.emplace_back(option->becomes);
      own.push_back(*word);
    }
  }
  return own;
}

}  // namespace ingot::cli
