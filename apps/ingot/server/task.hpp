#pragma once

#include <cstddef>
#include <ingot/engine.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "server/api_error.hpp"
#include "server/json.hpp"
#include "server/usage.hpp"

namespace ingot::server {

/// The model that writes, or that with one of its adapters, as the APIs see it.
struct Served {
  LanguageModel model;
  std::shared_ptr<Engine> engine;
  std::int64_t parallel = 0;
  std::vector<std::string> names;  ///< The first is the one in replies.
  GenerateOptions defaults;
  Json variables = Json::object();  ///< For the chat template.
  std::string adapter{};
};

/// Writes replies in the shape of one API: as events if they are streamed, and else as one document.
class ReplyWriter {
 public:
  explicit ReplyWriter(bool is_streamed) : is_streamed_{is_streamed} {}
  virtual ~ReplyWriter() = default;

  virtual void begin() {}
  virtual void add(std::size_t choice, const Token& token) = 0;
  virtual void end(std::size_t choice, const Generation& result) = 0;
  /// After the end of every choice. Returns the document, unless it is streamed.
  virtual Json finish(const Usage& usage) = 0;
  /// In place of `finish`, when a stream has begun.
  virtual void fail(const ApiError& error) { emit(error.to_json(Dialect::openai)); }

  /// Whether no event takes long to write.
  virtual bool is_quick() const { return true; }

  bool is_streamed() const { return is_streamed_; }
  std::size_t event_bytes() const { return events_.size(); }
  std::string take_events() { return std::exchange(events_, {}); }

 protected:
  // These do nothing unless it is streamed.
  void emit(const Json& data) { emit_line("data: ", is_streamed_ ? dump(data) : "", "\n\n"); }
  void emit_done() { emit_line("data: ", "[DONE]", "\n\n"); }
  /// An event that is named after its "type".
  void emit_named(const Json& data) {
    emit_line("event: ", data.at("type").get_ref<const std::string&>(), "\n");
    emit(data);
  }

 private:
  void emit_line(std::string_view start, std::string_view text, std::string_view end) {
    if (is_streamed_) events_.append(start).append(text).append(end);
  }

  bool is_streamed_;
  std::string events_;
};

/// What every API's request becomes. The choices of the first prompt come first.
struct Task {
  std::vector<Request> prompts;
  std::size_t choices_per_prompt = 1;
  std::unique_ptr<ReplyWriter> writer;
  bool uses_cache = true;
};

}  // namespace ingot::server
