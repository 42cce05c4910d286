// Libraries, launches, graphs and traces.
#include <optional>

#include "conformance/runtime/fixture.hpp"

namespace ingot::conformance {
namespace {

using enum ErrorCode;
using Libraries = RuntimeFixture;

constexpr Affine plus_one{1, 1, 1};

INGOT_CHECK(Libraries, NameTheirKernels) {
  expect_equal(library.kernel_names(), {"accumulate", "advance", "read_constant"});
  expect_equal(advance.name(), "advance");
  expect(advance.device() == device(), "a kernel knows its device");
  const auto most = static_cast<std::int64_t>(device().capabilities().max_group_size);
  expect(advance.max_group_size() >= 1 && advance.max_group_size() <= most, "a kernel's limit is within the device's");
  expect_error([&] { library.kernel("retreat"); }, invalid_argument, {"retreat", "accumulate", "advance"});
}

INGOT_CHECK(Libraries, LeaveTheirCodeToKernelsAndToQueuedWork) {
  const Buffer y = holding({1});
  Gate gate{stream};
  stream.launch(Library::load(device(), integers_kernels()).kernel("advance"), cover(1), plus_one, y);
  gate.open();
  expect_equal(contents(y, stream), {2});
}

INGOT_CHECK(Libraries, CompilePortableText) {
  if (device() == Device::cpu()) skip("the CPU needs a C++ compiler for that");
  const KernelSource source{.text = R"(typedef struct { uint32_t count, factor, offset; } Affine;
                                       INGOT_KERNEL(set, Affine, p, INGOT_OUT(uint32_t, y))
                                         y[0] = VALUE + p.offset;
                                       INGOT_END)",
                            .name = "mine.kernel"};
  const Buffer y = holding({0});
  for (const std::uint32_t value : {40, 50}) {
    const Library compiled = Library::compile(device(), source, {.defines = {{"VALUE", std::to_string(value)}}});
    stream.launch(compiled.kernel("set"), Grid{1, 1}, plus_one, y);
    expect_equal(contents(y, stream), {value + 1});
  }
}

INGOT_FULL_CHECK(Libraries, GiveTheLineOfACompileError) {
  skip_on_the_cpu();
  const KernelSource source{.text = "\n\nINGOT_FUNCTION float f(float x) { return undeclared; }",
                            .name = "mine.kernel"};
  expect_error([&] { Library::compile(device(), source); }, invalid_argument, {"mine.kernel", "3", "undeclared"});
}

struct Launches : RuntimeFixture {
  void expect_refused(const std::function<void()>& launch, Place place = Place::current()) const {
    expect_error(launch, invalid_argument, {}, place);
    expect_equal(contents(y, stream), {5}, place);
  }

  Buffer y = holding({5});
};

INGOT_CHECK(Launches, CoverEveryItemOfASlice) {
  for (const std::uint32_t count : cases<std::uint32_t>({1, 63, 257, 100003}, {257})) {
    std::vector<std::uint32_t> expected(count + 2, 1);
    const Buffer whole = holding(expected);
    append(stream, whole.slice(4, std::uint64_t{4} * count), 2);
    stream.launch(advance, cover(count, 7), Affine{count, 10, 3}, whole.slice(4, std::uint64_t{4} * count));
    std::fill_n(expected.begin() + 1, count, 123);
    expect_equal(contents(whole, stream), expected);
  }
}

INGOT_CHECK(Launches, RunNothingForAnEmptyGridAndTakeEmptyBuffers) {
  for (const Grid& grid : {cover(0), cover({1, 0}), Grid{{1, 1, 0}, 1}}) stream.launch(advance, grid, plus_one, y);
  stream.launch(accumulate, cover(1), Affine{0, 1, 1}, Buffer{device(), 0}, y);
  expect_equal(contents(y, stream), {5});
}

INGOT_CHECK(Launches, TakeTheKernelsLargestGroupAndNoWrongSize) {
  const std::int64_t most = advance.max_group_size();
  for (const Grid& grid :
       {Grid{1, most + 1}, Grid{1, {most, 2}}, Grid{1, 0}, Grid{-1, 1}, Grid{1, {-1, -1}}, cover(-1), cover(1, 0),
        cover(std::int64_t{1} << 31), Grid{std::int64_t{1} << 62, 4}, Grid{{1, 65536}, 1}, Grid{{1, 1, 65536}, 1}}) {
    expect_refused([&] { stream.launch(advance, grid, plus_one, y); });
  }
  stream.launch(advance, Grid{1, most}, plus_one, y);
  expect_equal(contents(y, stream), {6});
}

INGOT_CHECK(Launches, RefuseWrongArguments) {
  const Buffer constant = holding({1}, Memory::constant);
  expect_refused([&] { stream.launch(advance, cover(1), std::array{1U, 1U}, y); });
  expect_refused([&] { stream.launch(advance, cover(1), std::array{1U, 1U, 1U, 1U}, y); });
  expect_refused([&] { stream.launch(advance, cover(1), plus_one, y, y); });
  expect_refused([&] { stream.launch(accumulate, cover(1), plus_one, y); });
  expect_refused([&] { stream.launch(accumulate, cover(1), plus_one, holding({1, 1}).slice(1, 4), y); });
  expect_refused([&] { stream.launch(advance, cover(1), plus_one, constant); });
  expect_refused([&] { stream.launch(read_constant, cover(1), plus_one, holding({1}), y); });
}

INGOT_CHECK(Launches, UseHostMemoryInPlaceOnlyWhereTheDeviceSaysSo) {
  const Buffer whole = holding({1, 2, 3}, Memory::host);
  const Buffer middle = whole.slice(4, 4);
  expect_refused([&] { stream.launch(read_constant, cover(1), plus_one, middle, y); });
  if (!device().capabilities().kernels_take_host_memory) {
    expect_refused([&] { append(stream, middle, 7); });
    return;
  }
  const std::span values = whole.host<std::uint32_t>();
  Gate gate{stream};
  append(stream, middle, 7);
  values[1] = 4;
  gate.open();
  stream.wait();
  expect_equal(std::vector(values.begin(), values.end()), {1, 47, 3});
}

INGOT_CHECK(Launches, RefuseWhatBelongsToAnotherDevice) {
  skip_on_the_cpu();
  const Kernel foreign = Library::load(Device::cpu(), integers_kernels()).kernel("advance");
  expect_refused([&] { stream.launch(foreign, cover(1), plus_one, y); });
  expect_refused([&] { stream.launch(accumulate, cover(1), plus_one, Buffer{Device::cpu(), 4}, y); });
  expect_refused([&] { stream.launch(accumulate, cover(1), plus_one, Buffer{Device::cpu(), 4, Memory::host}, y); });
  expect_refused([&] { stream.run(Graph{Device::cpu(), [] {}}); });
}

INGOT_CHECK(Launches, ReadConstantMemoryAsTheStreamLastWroteIt) {
  const Buffer table{device(), device().capabilities().max_constant_bytes, Memory::constant};
  const Buffer last = table.slice(table.size() - 4, 4);
  const Buffer second = holding({0});
  stream.fill(table, std::byte{1});
  stream.launch(read_constant, cover(1), plus_one, last, y);
  stream.copy(last, holding({41}));
  stream.launch(read_constant, cover(1), plus_one, last, second);
  expect_equal(contents(y, stream), {0x01010102});
  expect_equal(contents(second, stream), {42});
}

INGOT_CHECK(Launches, OfOneKernelComeFromSeveralThreadsAtOnce) {
  on_threads(4, [&](int thread) {
    const Stream own{device()};
    const Buffer total = holding({0});
    const auto step = static_cast<std::uint32_t>(thread + 1);
    for (int i = 0; i < 20; ++i) own.launch(advance, cover(1), Affine{1, 1, step}, total);
    expect_equal(contents(total, own), {20 * step});
  });
}

using Graphs = Launches;

INGOT_CHECK(Graphs, RunOnlyWhenReplayedOnAnyStream) {
  const Graph graph{device(), [&] { append(stream, y, 1); }};
  expect(graph.device() == device(), "a graph knows its device");
  expect_equal(contents(y, stream), {5});
  stream.run(graph);
  append(stream, y, 2);
  stream.run(Graph{device(), [] {}});
  other.wait(stream.record());
  other.run(graph);
  expect_equal(contents(y, other), {5121});
}

INGOT_CHECK(Graphs, ReadChangingValuesFromMemory) {
  const Buffer input{device(), 4, Memory::host};
  const Buffer output{device(), 4, Memory::host};
  const Buffer x{device(), 4};
  const Graph graph{device(), [&] {
                      stream.copy(x, input);
                      stream.fill(y, std::byte{0});
                      stream.launch(accumulate, cover(1), Affine{1, 2, 1}, x, y);
                      stream.copy(output, y);
                    }};
  for (const std::uint32_t value : {3, 50}) {
    input.host<std::uint32_t>()[0] = value;
    stream.run(graph);
    stream.wait();
    expect_equal(output.host<std::uint32_t>()[0], 2 * value + 1);
  }
}

INGOT_CHECK(Graphs, ForkAndJoinStreamsAndRunOtherGraphs) {
  const Buffer branch{device(), 4};
  const Graph inner{device(), [&] { append(stream, branch, 2); }};
  const Graph graph{device(), [&] {
                      stream.copy(branch, y);
                      other.wait(stream.record());
                      other.run(inner);
                      append(stream, y, 3);
                      stream.wait(other.record());
                      stream.launch(accumulate, cover(1), Affine{1, 100, 0}, branch, y);
                    }};
  stream.run(graph);
  expect_equal(contents(y, stream), {5253});
}

INGOT_CHECK(Graphs, KeepTheirBuffersAliveAlsoWhileTheyRun) {
  std::optional<Graph> graph;
  {
    const Buffer x = holding({30});
    graph.emplace(device(), [&] { stream.launch(accumulate, cover(1), Affine{1, 1, 0}, x, y); });
  }
  const Buffer first_rival = holding({0});
  Gate gate{stream};
  stream.run(*graph);
  graph.reset();
  const Buffer second_rival{other, 4};
  other.fill(second_rival, std::byte{0});
  other.wait();
  gate.open();
  expect_equal(contents(y, stream), {35});
}

INGOT_CHECK(Graphs, RecordOnlyTheirOwnThread) {
  const Graph graph{device(), [&] { on_threads(1, [&](int /*thread*/) { append(stream, y, 1); }); }};
  stream.run(graph);
  expect_equal(contents(y, stream), {51});
}

INGOT_CHECK(Graphs, RefuseWhatInvolvesTheHostOrAnotherDevice) {
  const Event outside = other.record();
  std::array values{1U};
  const std::vector<std::function<void()>> actions{[&] { stream.wait(); },
                                                   [&] { stream.record().wait(); },
                                                   [&] { stream.wait(outside); },
                                                   [&] { stream.copy(y, std::span{values}); },
                                                   [&] { stream.copy(std::span{values}, y); },
                                                   [&] { stream.call([] {}); },
                                                   [&] { stream.native({y}, [](const NativeCall& /*call*/) {}); },
                                                   [&] { Graph(device(), [] {}); }};
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const Note note{fmt::format("action {}", i)};
    expect_refused([&] {
      Graph(device(), [&] {
        append(stream, y, 1);
        actions[i]();
      });
    });
  }
  if (device() == Device::cpu()) return;
  const Stream foreign{Device::cpu()};
  expect_refused([&] { Graph(Device::cpu(), [&] { foreign.copy(y, Buffer{foreign, 4}); }); });
  expect_refused([&] { Graph(Device::cpu(), [&] { append(stream, y, 1); }); });
}

struct Traces : Launches {
  Traces() {
    try {
      trace.emplace();
    } catch (const Error&) {
      skip("the whole run is being traced");
    }
  }

  std::size_t mentions(const std::string& word) const {
    const std::string json = trace ? trace->json() : "";
    std::size_t count = 0;
    for (auto at = json.find(word); at != std::string::npos; at = json.find(word, at + 1)) ++count;
    return count;
  }

  std::optional<Trace> trace;
};

INGOT_CHECK(Traces, NameTheKernelsCopiesAndWaitsOfEveryStream) {
  expect_equal(mentions("\"advance\""), 0);
  append(stream, y, 1);
  other.wait(stream.record());
  append(other, y, 2);
  other.run(Graph{device(), [&] { append(other, y, 3); }});
  other.copy(Buffer{other, 4}, y);
  expect(mentions("\"advance\"") >= 2, "both launches are traced");
  for (const std::string& word : std::vector<std::string>{"traceEvents", "copy", "wait", device().id()}) {
    const Note note{word};
    expect(mentions(word) > 0, "the trace mentions it");
  }
  expect_equal(contents(y, other), {5123});
}

INGOT_CHECK(Traces, ExistOneAtATimeAndStartEmpty) {
  append(stream, y, 1);
  expect_error([] { const Trace second; }, invalid_argument);
  expect_error([&] { trace.value().save(""); }, bad_file);
  trace.emplace();
  expect_equal(mentions("\"advance\""), 0);
}

}  // namespace
}  // namespace ingot::conformance
