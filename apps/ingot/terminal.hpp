#pragma once

#include <ingot/monitor.hpp>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

// Results go to standard output; progress, warnings and errors to standard error. A terminal gets them `printable`.
namespace ingot::cli {

using Json = nlohmann::ordered_json;

/// At once. Throws if standard output does not take it.
void print(std::string_view text);
void print_json(const Json& value);

/// To standard error, and faint on a terminal.
void print_aside(std::string_view text);

/// A line such as "ingot: warning: ...".
void tell(std::string_view kind, std::string_view message);
void warn(const Warning& warning);

/// A line that the next one replaces. Where standard error is no terminal, there is one every few seconds.
void show_status(std::string_view line, bool is_last);

/// Tells warnings, and draws a bar for any stage that is slow. Where standard error is no terminal, a download gets one
/// line and other stages none.
Monitor terminal_monitor();

}  // namespace ingot::cli
