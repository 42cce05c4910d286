#include "runtime/cpu/driver.hpp"

#include "base/access.hpp"
#include "runtime/cpu/compiler.hpp"
#include "runtime/cpu/host.hpp"
#include "runtime/cpu/host_memory.hpp"
#include "runtime/cpu/queue.hpp"
#include "runtime/graph_state.hpp"

namespace ingot::cpu {
namespace {

class Driver final : public runtime::Driver {
 public:
  // The limits of kernels are those of common GPUs, so that what runs here runs there.
  std::vector<Capabilities> discover() override {
    const std::uint64_t memory = usable_memory();
    return {{.name = processor_name(),
             .total_memory = memory,
             .compute_units = usable_cores(),
             .unified_memory = true,
             .fp64 = true,
             .instruction_sets = instruction_sets(),
             .max_streams = 64,
             .max_group_size = 1024,
             .max_shared_bytes = std::uint64_t{48} << 10,
             .max_constant_bytes = std::uint64_t{64} << 10,
             .max_buffer_bytes = memory,
             .kernels_take_host_memory = true}};
  }

  std::uint64_t free_memory(int /*ordinal*/) override { return available_memory(); }

  NativeDevice native(int /*ordinal*/) override { return {}; }

  runtime::Allocation allocate(int /*ordinal*/, Memory /*memory*/, std::uint64_t bytes) override {
    std::byte* memory = memory_.allocate(bytes);
    return {memory, memory};
  }

  void free(int /*ordinal*/, Memory /*memory*/, runtime::Allocation allocation) noexcept override {
    memory_.free(static_cast<std::byte*>(allocation.handle));
  }

  runtime::Allocation wrap(int /*ordinal*/, void* handle, std::uint64_t /*bytes*/) override {
    return {handle, static_cast<std::byte*>(handle)};
  }

  std::unique_ptr<runtime::Queue> open_queue(int /*ordinal*/, void* /*native_handle*/) override {
    return std::make_unique<Queue>(/*immediate=*/false);
  }

  std::shared_ptr<const runtime::Recorded> prepare(int /*ordinal*/,
                                                   std::span<const runtime::Command> commands) override {
    auto recorded = std::make_shared<Recorded>();
    recorded->commands.assign(commands.begin(), commands.end());
    for (const runtime::Command& command : recorded->commands) recorded->tasks.push_back(task_of(command));
    return recorded;
  }

  std::string compiler_identity(int /*ordinal*/) override { return cpu::compiler_identity(); }

  std::string compile(int /*ordinal*/, const KernelSource& source, const LibraryOptions& options) override {
    return compile_library(source, options);
  }

  std::vector<std::shared_ptr<const runtime::Function>> load(int /*ordinal*/, const std::string& code) override {
    return load_library(code);
  }

 private:
  HostMemory memory_;
};

std::shared_ptr<const Recorded> recorded_of(std::vector<Task> tasks) {
  auto recorded = std::make_shared<Recorded>();
  recorded->tasks = std::move(tasks);
  return recorded;
}

}  // namespace

std::unique_ptr<runtime::Driver> open_driver() { return std::make_unique<Driver>(); }

std::byte* address_of(const Buffer& buffer) {
  const NativeBuffer native = buffer.native();
  return static_cast<std::byte*>(native.handle) + native.offset;
}

Graph make_graph(std::vector<Task> tasks, std::vector<Buffer> buffers) {
  const auto whole = recorded_of(std::move(tasks));
  runtime::GraphPart part{whole};
  for (const Task& task : whole->tasks) part.labels.push_back({"kernel", task.name});
  part.submit_step = [whole](runtime::Queue& queue, std::size_t step) {
    queue.replay(recorded_of({whole->tasks[step]}));
  };
  using State = detail::Access::State<Graph>;
  return detail::Access::make<Graph>(
      std::make_shared<const State>(Device::cpu(), std::vector{part}, std::move(buffers)));
}

std::vector<Task> tasks_of(const Graph& graph) {
  std::vector<Task> tasks;
  for (const runtime::GraphPart& part : detail::Access::state(graph)->parts) {
    for (const Task& task : static_cast<const Recorded&>(*part.whole).tasks) {
      tasks.push_back({task.pieces, [graph, &task](const Piece& piece) { task.run(piece); }, task.name});
    }
  }
  return tasks;
}

}  // namespace ingot::cpu
