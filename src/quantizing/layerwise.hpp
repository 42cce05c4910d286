#pragma once

#include <functional>
#include <ingot/monitor.hpp>
#include <map>
#include <vector>

#include "ops/plan.hpp"
#include "quantizing/moments.hpp"
#include "quantizing/working_model.hpp"

namespace ingot::quantizing {

/// The sequences that go through the model together.
inline constexpr std::int64_t batch_sequences = 4;

/// Puts text through the original model a few matrices at a time, which are read when their turn comes. It knows no
/// family: it records the ops of a pass, and cuts them where the least has to be carried on.
class LayerwisePass {
 public:
  /// The original's matrices are held in `format`. Both texts are whole batches of one length.
  LayerwisePass(WorkingModel& model, Weights format, const Text& calibration, const Text& held_out);

  /// Calls `round` for each matrix after its last use. The working model's matrices need no memory for this.
  /// `pulse` is called after each batch of each part, and may throw.
  void run(const std::function<void(const Matrix&, const Moments&)>& round, const std::function<void()>& pulse);

  /// After that, the original's logits for a held-out sequence, which last until the next call.
  Tensor held_out_logits(std::int64_t sequence);

 private:
  using Values = std::unordered_map<tensor::Storage*, Buffer>;

  struct Batch {
    Tensor tokens;
    bool is_held_out;
    Values carried;  ///< What earlier ops made and later ones need.
  };

  std::size_t end_of_part(std::size_t first) const;
  std::vector<ops::Node> with_originals(std::span<const ops::Node> nodes) const;
  void run_part(std::size_t first, std::size_t end, std::map<const Matrix*, Moments>& moments,
                const std::function<void()>& pulse);
  void run_batch(Batch& batch, ops::Plan* plan, std::span<const Tensor> carried_on, std::size_t end) const;

  WorkingModel* model_;
  Weights format_;
  std::int64_t length_;
  std::vector<Batch> batches_;
  Tensor tokens_;
  Tensor hidden_;
  std::vector<ops::Node> nodes_;
  std::unordered_map<const tensor::Storage*, std::size_t> last_reader_;
  std::vector<std::uint64_t> carried_bytes_;  ///< Before each node.

  Tensor head_input_;
  Tensor logits_;
  std::vector<ops::Node> head_nodes_;
  std::optional<ops::Plan> head_;
};

}  // namespace ingot::quantizing
