#include "text/chat/budget.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace ingot::chat {
namespace {

thread_local Budget* current_budget = nullptr;

}  // namespace

// Some templates look through all the messages for each one, or copy their text so far for each tool.
Budget::Budget(std::size_t input_bytes, std::size_t items)
    : max_steps_{std::min<std::size_t>(1'000'000 + 64 * (input_bytes + items * items), 1'000'000'000)},
      max_bytes_{(std::size_t{32} << 20) + 64 * input_bytes + 4096 * items} {
  current_budget = this;
}

Budget::~Budget() { current_budget = nullptr; }

void Budget::spend_on_copy(std::size_t bytes) {
  Budget* budget = current_budget;
  if (!budget) return;
  budget->copied_bytes_ += bytes;
  if (budget->copied_bytes_ / copied_bytes_per_step > budget->max_steps_)
    fail(ErrorCode::bad_file, "rendering passes the limit of {} steps", budget->max_steps_);
}

Charge::~Charge() {
  if (current_budget) current_budget->held_bytes_ -= bytes_;
}

void Charge::add(std::size_t bytes) {
  Budget* budget = current_budget;
  if (!budget) return;
  if (bytes > budget->max_bytes_ - budget->held_bytes_)
    fail(ErrorCode::bad_file, "rendering passes the limit of {} bytes of memory", budget->max_bytes_);
  Budget::spend_on_copy(bytes + Budget::copied_bytes_per_step / 2);
  budget->held_bytes_ += bytes;
  bytes_ += bytes;
}

void Nesting::check(int depth, int limit) {
  if (depth > limit) fail(ErrorCode::bad_file, "nesting passes the limit of {} levels", limit);
}

}  // namespace ingot::chat
