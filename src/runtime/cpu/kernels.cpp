#include "runtime/cpu/kernels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/fail.hpp"
#include "runtime/builds.hpp"
#include "runtime/cpu/function.hpp"
#include "runtime/cpu/groups.hpp"

namespace ingot::cpu {
namespace {

using runtime::Defines;

/// More than one, so that a worker whose groups are quick can take another's.
constexpr std::int64_t pieces_per_worker = 4;

detail::Axes to_axes(Size3 size) {
  return {static_cast<std::uint32_t>(size.x), static_cast<std::uint32_t>(size.y), static_cast<std::uint32_t>(size.z)};
}

runtime::Argument to_argument(detail::BufferUse use) {
  if (use == detail::BufferUse::constant) return runtime::Argument::constant;
  return use == detail::BufferUse::in ? runtime::Argument::in : runtime::Argument::out;
}

/// Independent threads need no order, so a row runs on through all the groups that are neighbours along x.
void run_rows(const detail::CpuKernel& kernel, detail::Row row, Interval groups) {
  const detail::Axes size = row.first.group_size;
  const detail::Axes count = row.first.group_count;
  for (std::int64_t index = groups.begin; index < groups.end;) {
    const detail::Axes group = coordinates(index, count);
    const std::int64_t neighbours = std::min<std::int64_t>(groups.end - index, count.x - group.x);
    row.length = static_cast<std::uint32_t>(neighbours * size.x);
    for (std::uint32_t z = 0; z < size.z; ++z) {
      for (std::uint32_t y = 0; y < size.y; ++y) {
        move_to(row.first, group, {0, y, z});
        kernel.run(row);
      }
    }
    index += neighbours;
  }
}

class BuiltFunction final : public Function {
 public:
  BuiltFunction(const detail::CpuKernel& kernel, std::shared_ptr<void> code) : kernel_{kernel}, code_{std::move(code)} {
    name = kernel.name;
    parameter_bytes = kernel.parameter_bytes;
    for (const detail::BufferUse use : kernel.buffers) arguments.push_back(to_argument(use));
    max_group_size = static_cast<std::int64_t>(Device::cpu().capabilities().max_group_size);
  }

  Task task(const runtime::Launch& launch) const override {
    const std::int64_t pieces = std::min(group_count(launch), pieces_per_worker * cpu_threads());
    return {static_cast<int>(pieces), [this, &launch](const Piece& piece) { run(launch, piece); }};
  }

 private:
  static std::int64_t group_count(const runtime::Launch& launch) {
    return launch.groups.x * launch.groups.y * launch.groups.z;
  }

  void run(const runtime::Launch& launch, const Piece& piece) const {
    std::array<void*, max_kernel_buffers> buffers{};
    for (std::size_t i = 0; i < arguments.size(); ++i) buffers[i] = launch.buffers[i].host;
    const detail::Row row{.parameters = launch.parameters.data(),
                          .buffers = buffers.data(),
                          .first = {.group_size = to_axes(launch.group_size), .group_count = to_axes(launch.groups)}};
    const Interval groups = piece.share_of(group_count(launch));
    if (kernel_.uses_group) {
      run_groups(kernel_, row, groups);
    } else {
      run_rows(kernel_, row, groups);
    }
  }

  detail::CpuKernel kernel_;
  std::shared_ptr<void> code_;
};

std::string describe(const Defines& defines) {
  std::string text;
  for (const auto& [name, value] : defines) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return "{" + text + "}";
}

const detail::CpuBuild& require_build(const KernelFile& file, const Defines& wanted) {
  if (const detail::CpuBuild* build = runtime::find_build(file.cpu_builds, wanted)) return *build;
  std::vector<std::string> built;
  for (const detail::CpuBuild* build : file.cpu_builds)
    built.push_back(describe(runtime::parse_defines(build->defines)));
  if (built.empty())
    fail(ErrorCode::unsupported, "{}: it was built with GPU_ONLY, so the CPU cannot run it", file.name);
  fail(ErrorCode::unsupported,
       "{}: it was built for the CPU with the defines {}, not {}; add that set to ingot_add_kernels with DEFINES",
       file.name, fmt::join(built, " and "), describe(wanted));
}

}  // namespace

std::vector<std::shared_ptr<const runtime::Function>> functions_of(detail::Table<detail::CpuKernel> kernels,
                                                                   const std::shared_ptr<void>& code) {
  std::vector<std::shared_ptr<const runtime::Function>> functions;
  for (const detail::CpuKernel& kernel : kernels) {
    if (kernel.name) functions.push_back(std::make_shared<BuiltFunction>(kernel, code));
  }
  return functions;
}

std::vector<std::shared_ptr<const runtime::Function>> load_functions(const KernelFile& file,
                                                                     const LibraryOptions& options) {
  return functions_of(require_build(file, options.defines).kernels, nullptr);
}

}  // namespace ingot::cpu
