#include "server/choice_writer.hpp"

#include "server/shapes.hpp"

namespace ingot::server {
namespace {

Json completion_usage(const Usage& usage) {
  return {{"prompt_tokens", usage.prompt_tokens},
          {"completion_tokens", usage.generated_tokens},
          {"total_tokens", usage.prompt_tokens + usage.generated_tokens},
          {"prompt_tokens_details", {{"cached_tokens", usage.cached_tokens}}},
          {"completion_tokens_details", {{"reasoning_tokens", usage.reasoning_tokens}}}};
}

}  // namespace

ChoiceWriter::ChoiceWriter(const Kind& kind, Body& body, const Served& served, std::size_t choices)
    : ReplyWriter{body["stream"].flag()},
      includes_usage_{body["stream_options"]["include_usage"].flag()},
      head_{{"id", fresh_id(kind.id_prefix)},
            {"object", is_streamed() ? kind.chunk_object : kind.object},
            {"created", unix_time()},
            {"model", served.names.front()}},
      choices_(choices),
      open_choices_{choices} {}

void ChoiceWriter::emit_chunk(Json choice) { emit(chunk_of(Json::array({std::move(choice)}))); }

// The very last chunk waits for the timings.
void ChoiceWriter::end_choice(std::size_t index, Json choice) {
  if (!is_streamed()) {
    choices_[index] = std::move(choice);
  } else if (--open_choices_ > 0 || includes_usage_) {
    emit_chunk(std::move(choice));
    if (open_choices_ == 0) choices_.clear();
  } else {
    choices_.assign(1, choice);
  }
}

Json ChoiceWriter::finish(const Usage& usage) {
  Json last = head_;
  if (includes_usage_ || !is_streamed()) last["usage"] = completion_usage(usage);
  last["timings"] = timings_of(usage);
  last["choices"] = std::move(choices_);
  emit(last);
  emit_done();
  return last;
}

Json ChoiceWriter::chunk_of(Json choices) const {
  Json chunk = head_;
  if (includes_usage_) chunk["usage"] = nullptr;
  chunk["choices"] = std::move(choices);
  return chunk;
}

}  // namespace ingot::server
