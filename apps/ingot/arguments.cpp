#include "arguments.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdlib>
#include <ingot/version.hpp>
#include <memory>

#include "commands.hpp"

namespace ingot::cli {
namespace {

template <std::integral T>
bool read_number(const std::string& text, T& value) {
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end;
}

/// Apple's library has no from_chars for a double. strtod would also take spaces, hexadecimal and words.
bool read_number(const std::string& text, double& value) {
  char* stop = nullptr;
  value = std::strtod(text.c_str(), &stop);
  return !text.empty() && *stop == '\0' && text.find_first_not_of("0123456789.eE+-") == std::string::npos;
}

/// The fewest letters to add, remove, replace or swap with their neighbour.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector distances(left.size() + 1, std::vector<std::size_t>(right.size() + 1));
  for (std::size_t i = 0; i <= left.size(); ++i) {
    for (std::size_t j = 0; j <= right.size(); ++j) {
      std::size_t& least = distances[i][j] = std::max(i, j);
      if (i == 0 || j == 0) continue;
      const std::size_t replaced = distances[i - 1][j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1);
      least = std::min({distances[i - 1][j] + 1, distances[i][j - 1] + 1, replaced});
      const bool is_swap = i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1];
      if (is_swap) least = std::min(least, distances[i - 2][j - 2] + 1);
    }
  }
  return distances.back().back();
}

/// Empty unless one of the names is close.
std::string suggestion(std::string_view word, const std::vector<std::string>& names) {
  const auto distance = [word](const std::string& name) { return edit_distance(word, name); };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  return 3 * distance(nearest) <= nearest.size() ? fmt::format("; did you mean `{}`?", nearest) : "";
}

/// For the first word that the parser had no place for.
std::string describe_extra(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::string word = app.remaining(/*recurse=*/true).front();
  std::vector<std::string> names;
  if (chosen.empty() || !app.remaining().empty()) {
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    return fmt::format("there is no command \"{}\"{}", word, suggestion(word, names));
  }
  if (!word.starts_with('-'))
    return fmt::format("\"{}\" is one argument too many; a text with spaces needs quotes", word);
  for (const CLI::Option* option : chosen.front()->get_options()) names.push_back(option->get_name());
  return fmt::format("{} has no option {}{}", chosen.front()->get_name(), word,
                     suggestion(word.substr(0, word.find('=')), names));
}

}  // namespace

template <class T>
T parse_number(const std::string& text, Range<T> range) {
  T value = 0;
  if (read_number(text, value) && value >= range.least && value <= range.most) return value;
  const std::string upper = range.most == Range<T>{}.most ? "up" : fmt::format("to {}", range.most);
  throw UsageError{fmt::format("\"{}\" is not {} from {} {}", text,
                               std::is_integral_v<T> ? "a whole number" : "a number", range.least, upper)};
}

void Arguments::positional(const std::string& name, std::string& target, const std::string& help) {
  command_->add_option(name, target, help)->required()->type_name("");
}

void Arguments::positional(const std::string& name, std::optional<std::string>& target, const std::string& help) {
  command_->add_option_function<std::string>(name, [&target](const std::string& text) { target = text; }, help);
}

void Arguments::flag(const std::string& name, bool& target, const std::string& help) {
  command_->add_flag(name, target, help);
}

void Arguments::option(const std::string& form, std::optional<std::string>& target, const std::string& help) {
  add(form, help, [&target](const std::string& text) { target = text; });
}

void Arguments::option(const std::string& form, std::vector<std::string>& target, const std::string& help) {
  add(form, help, [&target](const std::string& text) { target.push_back(text); }).trigger_on_parse();
}

void Arguments::option(const std::string& form, std::optional<Weights>& target, const std::string& help) {
  add(form, help, [&target](const std::string& text) {
    for (const Weights format :
         {Weights::f32, Weights::bf16, Weights::q8, Weights::q6, Weights::q5, Weights::q4, Weights::stored}) {
      if (text == to_string(format)) target = format;
    }
    if (!target) throw UsageError{fmt::format("\"{}\" is not one of f32, bf16, q8, q6, q5, q4 and stored", text)};
  });
}

template <class T>
void Arguments::option(const std::string& form, std::optional<T>& target, Range<T> range, const std::string& help) {
  add(form, help, [&target, range](const std::string& text) { target = parse_number(text, range); });
}

template std::int64_t parse_number(const std::string&, Range<std::int64_t>);
template void Arguments::option(const std::string&, std::optional<std::int64_t>&, Range<std::int64_t>,
                                const std::string&);
template void Arguments::option(const std::string&, std::optional<std::uint64_t>&, Range<std::uint64_t>,
                                const std::string&);
template void Arguments::option(const std::string&, std::optional<double>&, Range<double>, const std::string&);

CLI::Option& Arguments::add(const std::string& form, const std::string& help,
                            const std::function<void(const std::string&)>& store) {
  const std::string name = form.substr(0, form.find(' '));
  const auto store_or_explain = [name, store](const std::string& text) {
    try {
      store(text);
    } catch (const UsageError& error) {
      throw UsageError{fmt::format("{}: {}", name, error.what())};
    }
  };
  return *command_->add_option_function<std::string>(name, store_or_explain, help)
              ->type_name(form.substr(name.size() + 1));
}

Command* parse(std::span<char*> words, std::span<const std::unique_ptr<Command>> commands) {
  CLI::App app{"Runs and trains neural networks on whichever processor this machine has.", "ingot"};
  app.set_version_flag("--version", fmt::format("ingot {}", version()));
  app.require_subcommand(0, 1);
  Command* chosen = nullptr;
  std::vector<std::string> given(words.begin() + (words.empty() ? 0 : 1), words.end());
  for (const auto& command : commands) {
    if (!given.empty() && given.front() == command->name()) {
      given = command->rewrite({given.begin() + 1, given.end()});
      given.insert(given.begin(), command->name());
    }
    CLI::App& parser = *app.add_subcommand(command->name(), command->summary());
    parser.callback([&] { chosen = command.get(); });
    Arguments arguments{parser};
    command->declare(arguments);
  }
  try {
    app.parse(std::vector(given.rbegin(), given.rend()));  // CLI11 takes the last word first.
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ExtrasError& /*error*/) {
    throw UsageError{describe_extra(app)};
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what()};
  }
  if (!chosen) throw UsageError{"no command was given"};
  return chosen;
}

}  // namespace ingot::cli
