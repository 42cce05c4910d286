#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"
#include "text_lines.hpp"

namespace ingot::cli {
namespace {

class Embed final : public Command {
 public:
  Embed() : Command{"embed", "Turn texts into vectors"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments, "The most tokens in a text (default: what the model's files say)");
    lines_.declare(arguments);
    arguments.option("--prompt-name NAME", options_.prompt_name,
                     "One of the model's prompts, such as query or document");
    arguments.option("--prompt TEXT", options_.prompt, "Goes before each text, in place of one of those");
    arguments.option("--dimensions N", options_.dimensions, {1}, "Keep only the first so many");
    arguments.flag("--normalize", options_.normalize, "Give vectors of length 1 even if the model does not");
  }

  void run() override {
    if (options_.prompt && options_.prompt_name) throw UsageError{"give either --prompt or --prompt-name"};
    lines_.read();
    options_.reading = lines_.options();
    const Embeddings result = model_.load_embedder(model_.load_options()).embed(lines_.texts(), options_);
    if (!model_.json()) {
      for (const std::vector<float>& vector : result.vectors) print(json_list(vector) + '\n');
      return;
    }
    print(R"({"embeddings":[)");
    for (const std::vector<float>& vector : result.vectors)
      print((&vector == result.vectors.data() ? "" : ",") + json_list(vector));
    print(fmt::format("],\"lines\":[{}],\"tokens\":{}}}\n", fmt::join(lines_.line_numbers(), ","), result.tokens));
  }

 private:
  ModelArguments model_;
  TextLines lines_;
  EmbedOptions options_;
};

}  // namespace

std::unique_ptr<Command> embed_command() { return std::make_unique<Embed>(); }

}  // namespace ingot::cli
