#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "commands.hpp"
#include "model_arguments.hpp"
#include "terminal.hpp"
#include "text_lines.hpp"

namespace ingot::cli {
namespace {

class Rerank final : public Command {
 public:
  Rerank() : Command{"rerank", "Order texts by how well they answer a query"} {}

  void declare(Arguments& arguments) override {
    model_.declare(arguments, "The most tokens in the query and a text together (default: the model's limit)");
    arguments.positional("QUERY", query_, "What the texts should answer");
    lines_.declare(arguments);
  }

  void run() override {
    if (model_.is_swapped_with(query_)) throw UsageError{"the model comes first: ingot rerank MODEL QUERY"};
    lines_.read();
    ReadOptions options = lines_.options();
    options.name_of = [line = options.name_of](std::size_t index) { return "the query with " + line(index); };
    const Ranking ranking = model_.load_reranker(model_.load_options()).rank(query_, lines_.texts(), options);
    if (model_.json()) {
      print(fmt::format("{{\"scores\":{},\"order\":[{}],\"lines\":[{}],\"tokens\":{}}}\n", json_list(ranking.scores),
                        fmt::join(ranking.order, ","), fmt::join(lines_.line_numbers(), ","), ranking.tokens));
      return;
    }
    for (const std::size_t index : ranking.order) {
      std::string text = lines_.texts()[index];
      for (const char separator : {'\t', '\n', '\r'}) std::ranges::replace(text, separator, ' ');
      print(fmt::format("{:.4f}\t{}\t{}\n", ranking.scores[index], lines_.line_numbers()[index], text));
    }
  }

 private:
  ModelArguments model_;
  std::string query_;
  TextLines lines_;
};

}  // namespace

std::unique_ptr<Command> rerank_command() { return std::make_unique<Rerank>(); }

}  // namespace ingot::cli
