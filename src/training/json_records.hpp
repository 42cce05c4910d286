#pragma once

#include <functional>

#include "training/data_file.hpp"
#include "training/text_buffer.hpp"

// Data as JSON objects: one after another, as in JSON Lines, or all in one array. Only one is in memory at a time.
namespace ingot::training {

/// Whether the text starts with whole objects, and so is not meant as prose. Nothing is dropped.
bool starts_with_records(TextBuffer& text);

/// Throws Error (bad_file), with its line, for the first that is damaged, or is neither a document nor a conversation.
void read_records(TextBuffer& text, const std::function<void(const Passage&)>& take);

}  // namespace ingot::training
