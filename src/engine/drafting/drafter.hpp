#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/drafting/step_costs.hpp"
#include "engine/scheduler.hpp"
#include "models/loaded_model.hpp"

namespace ingot::engine {

class DraftModel;
struct CoreSettings;

/// Decides which guesses a step verifies: as many as give the most tokens for its time.
class Drafter {
 public:
  /// The model must outlive it.
  Drafter(const models::LoadedModel& model, const CoreSettings& settings);
  ~Drafter();

  /// Each chunk is a reply's last token. Gives their sequences drafts, of up to `most_rows` tokens together.
  void propose(std::span<const Chunk> chunks, std::int64_t most_rows);

  bool has_model() const { return model_ != nullptr; }

  /// After a step of such chunks.
  void record(std::int64_t rows, double seconds) { costs_.record(limits_.padded_rows(rows), seconds); }

 private:
  struct Offer {
    float chance;
    SequenceState* sequence;
  };

  double cost(std::int64_t rows) const { return costs_.cost(limits_.padded_rows(rows)); }
  std::int64_t room_after(const SequenceState& sequence) const;
  void ask_model(std::span<const Chunk> chunks, std::int64_t most_rows);
  std::int64_t best_count(std::int64_t replies, std::int64_t most_rows) const;

  StepLimits limits_;
  StepCosts costs_;
  std::unique_ptr<DraftModel> model_;
  double usual_model_cost_ = 0;  ///< This and the next are of one of its steps, as a share of one with no draft.
  double model_cost_ = 0;
  std::vector<Offer> offers_;  ///< The likeliest first.
};

}  // namespace ingot::engine
