#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/access.hpp"
#include "runtime/graph_state.hpp"

namespace ingot::runtime {

/// Takes what this thread submits to one device, for as long as it lives.
class Capture {
 public:
  explicit Capture(Device device);
  ~Capture();
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  /// This thread's, if it is for that device.
  static Capture* of(Device device);

  /// If there is one, throws Error (invalid_argument), saying that a Graph cannot hold `what`.
  static void refuse(Device device, std::string_view what);

  /// Throws the same if this thread is recording for any other device, since a replay would lack the work.
  static void refuse_other_device(Device device);

  /// Differs for each in the process, and is not 0.
  std::uint64_t number() const { return number_; }

  void add(const Command& command, std::span<const Buffer* const> buffers);

  /// Takes over its commands, so that the driver replays them and this one's as a whole.
  void add(const detail::Access::State<Graph>& graph);

  /// The Graph clears the word once, at its start, and its stream hears of a fault there.
  void watch(const std::shared_ptr<const FaultWord>& word);

  /// Has the Graph itself copy back the words watched so far, which spares each run a copy and a fence. Its stream then
  /// hears nothing: the caller waits for each run and reads the report.
  FaultReport take_faults();

  std::shared_ptr<const detail::Access::State<Graph>> finish();

 private:
  void clear_fault_words_first();
  void end_part();

  Device device_;
  std::uint64_t number_;
  std::vector<Command> commands_;
  std::vector<GraphPart> parts_;
  std::vector<Buffer> buffers_;
  FaultWords fault_words_;
};

}  // namespace ingot::runtime
