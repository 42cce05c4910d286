#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/shapes.hpp"
#include "server/task.hpp"

namespace ingot::server {

/// For the APIs whose reply is a list of parts, of which one is open at a time. At least one is opened.
class PartWriter : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void add(std::size_t /*choice*/, const Token& token) override {
    append(Kind::reasoning, token.reasoning);
    append(Kind::text, token.text);
    for (const ToolCallPiece& piece : token.tool_calls) {
      if (!piece.id.empty()) start({Kind::call, piece.id, piece.name});
      append(Kind::call, piece.arguments);
    }
  }

  void end(std::size_t /*choice*/, const Generation& result) override {
    if (!part_) start({Kind::text});
    append(Kind::call, cut_off_mark(result));
    const bool has_stopped = finish_name(result) != "length";
    if (part_) close(*part_, result.tool_calls.empty() ? has_stopped : result.tool_calls.back().is_complete);
  }

 protected:
  enum class Kind { reasoning, text, call };

  struct Part {
    Kind kind;
    std::string call_id{};
    std::string name{};
    std::string text{};  ///< So far. That of a call is its arguments.
  };

  virtual void open(const Part& part) = 0;
  virtual void extend(const Part& part, std::string_view text) = 0;
  virtual void close(const Part& part, bool is_complete) = 0;

 private:
  Part& start(Part part) {
    if (part_) close(*part_, /*is_complete=*/true);
    Part& started = part_.emplace(std::move(part));
    open(started);
    return started;
  }

  void append(Kind kind, std::string_view text) {
    if (text.empty()) return;
    Part& part = part_ && part_->kind == kind ? *part_ : start({kind});
    part.text += text;
    extend(part, text);
  }

  std::optional<Part> part_;
};

}  // namespace ingot::server
