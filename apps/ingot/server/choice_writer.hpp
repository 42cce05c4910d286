#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "server/fields.hpp"
#include "server/task.hpp"

namespace ingot::server {

/// What chat completions and completions share: a list of choices with the usage, or chunks of one choice each.
class ChoiceWriter : public ReplyWriter {
 public:
  struct Kind {
    std::string_view id_prefix;
    std::string_view object;
    std::string_view chunk_object;
  };

  /// Reads "stream" and "stream_options".
  ChoiceWriter(const Kind& kind, Body& body, const Served& served, std::size_t choices);

  Json finish(const Usage& usage) final;

 protected:
  std::size_t choice_count() const { return choices_.size(); }
  void emit_chunk(Json choice);
  /// The choice's last chunk, or all of it if it is not streamed.
  void end_choice(std::size_t index, Json choice);

 private:
  Json chunk_of(Json choices) const;

  bool includes_usage_;
  Json head_;
  std::vector<Json> choices_;
  std::size_t open_choices_;
};

}  // namespace ingot::server
