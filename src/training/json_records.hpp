#pragma once

#include <functional>
#include <string_view>

#include "training/text_buffer.hpp"

// Data as JSON objects: one after another, as in JSON Lines, or all in one array. Only one is in memory at a time.
namespace ingot::training {

/// Whether the text starts with whole objects, and so is not meant as prose. Nothing is dropped.
bool starts_with_records(TextBuffer& text);

/// Gives the "text" of each. Throws Error (bad_file), with its line, for the first that is damaged or has none.
void read_records(TextBuffer& text, const std::function<void(std::string_view)>& take);

}  // namespace ingot::training
