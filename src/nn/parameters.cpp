#include <algorithm>
#include <ingot/ops.hpp>
#include <ingot/parameters.hpp>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "io/checkpoint.hpp"
#include "nn/adapters.hpp"
#include "nn/finite_weights.hpp"
#include "nn/initial_values.hpp"
#include "nn/stored_parameters.hpp"
#include "ops/packing.hpp"
#include "tensor/axes.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

/// Far more than any model has, and few enough that a wrong number of layers is refused at once.
constexpr std::size_t max_parameters = 100'000;

struct Request {
  std::string name;
  Shape shape;  ///< As stored.
  Initial initial;
  Weights format;  ///< That its values must fit.
};

}  // namespace

struct Parameters::State {
  Device device;
  ParameterOptions options;
  std::filesystem::path path;
  std::optional<io::Checkpoint> checkpoint;
  NamedTensors made;
  NamedTensors constants;
  std::set<std::string, std::less<>> skipped;
  Progress progress{"load"};
  nn::Adapters adapters{device, options};

  /// The tensor that was made for this name before, or else the one that `make` returns.
  template <class Make>
  Tensor remember(const std::string& name, const Shape& shape, const Make& make) {
    auto found = made.find(name);
    if (found == made.end()) {
      if (made.size() == max_parameters) {
        fail(ErrorCode::unsupported,
             "a model has at most {} tensors, and \"{}\" is one more; check its number of layers", max_parameters,
             name);
      }
      found = made.emplace(name, make()).first;
    }
    require(found->second.shape() == shape, "the parameter \"{}\" is {}, but is now asked for as {}", name,
            found->second, to_string(shape));
    return found->second;
  }

  Weights format() const { return options.frozen.value_or(Weights::f32); }

  bool is_set_aside(const std::string& name) const {
    for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      if (skipped.contains(std::string_view{name}.substr(0, dot + 1))) return true;
    }
    return false;
  }

  /// Null if it is not in a checkpoint.
  const io::StoredTensor* lookup(const std::string& name) const {
    if (!checkpoint) return nullptr;
    const auto found = checkpoint->find(name);
    return found == checkpoint->end() ? nullptr : &found->second;
  }

  /// The same, checked; null only if there is no checkpoint.
  const io::StoredTensor* find(const Request& request) const {
    if (!checkpoint) return nullptr;
    const io::StoredTensor* found = lookup(request.name);
    if (!found) {
      fail(ErrorCode::bad_file, "{}: the weights have no tensor \"{}\"; they do not fit the model's configuration",
           path.string(), request.name);
    }
    const io::StoredTensor& stored = *found;
    if (stored.shape != request.shape) {
      fail(ErrorCode::bad_file, "{}: \"{}\" has the shape {}, but the model's configuration gives {}",
           stored.file->path().string(), stored.name, to_string(stored.shape), to_string(request.shape));
    }
    return &stored;
  }

  Tensor new_values(const Request& request, const Shape& shape, std::int64_t first, Device where) const {
    Initial initial = request.initial;
    if (options.deviation && initial.deviation > 0) initial.deviation = shape.rank() > 1 ? *options.deviation : 0;
    return nn::initial_tensor(shape, first, options.seed, request.name, initial, where);
  }

  Tensor reported(Tensor part) {
    progress.done += storage_size(part.type(), part.shape().count());
    options.monitor.report(progress);
    return part;
  }

  Tensor whole(const Request& request) {
    const io::StoredTensor* stored = find(request);
    return reported(stored ? stored->read(device, nn::finite_in(request.format, *stored))
                           : new_values(request, request.shape, 0, device));
  }

  /// Reads the rows from `offset` on, which in a stack are counted through all of its matrices.
  auto row_reader(const Request& request, std::int64_t offset) {
    const io::StoredTensor* stored = find(request);
    const Shape matrix{row_count(request.shape), request.shape[-1]};
    return [=, this, check = stored ? nn::finite_in(request.format, *stored) : nullptr](
               std::int64_t first, std::int64_t count, Device where) {
      if (!stored) return new_values(request, matrix.with(0, count), (offset + first) * matrix[1], where);
      io::StoredTensor rows = *stored;
      rows.shape = matrix;
      return rows.read_rows(offset + first, count, where, check);
    };
  }

  /// One matrix of the tensor, which may be a stack.
  Tensor packed(const Request& request, std::int64_t index, const MatrixOptions& matrix) {
    const Shape shape{request.shape[-2], request.shape[-1]};
    const auto read = row_reader(request, index * shape[0]);
    if (matrix.transposed) return pack(transpose(reported(read(0, shape[0], device))), format(), {matrix.least_bits});
    return pack_by_rows(shape, read, {matrix.least_bits});
  }

  Tensor pack_by_rows(const Shape& shape, const decltype(ops::RowSource::read)& read, const PackOptions& packing) {
    return ops::pack_rows({shape, read, [this](const Tensor& rows) { reported(rows); }}, format(), packing, device);
  }

  Request matrix_request(std::string name, const Shape& shape, const MatrixOptions& matrix) const {
    return {std::move(name), matrix.transposed ? shape.with(-2, shape[-1]).with(-1, shape[-2]) : shape,
            matrix.initial.value_or(nn::linear_values(shape[-1])), ops::packed_format(format(), {matrix.least_bits})};
  }
};

Parameters::Parameters(Device device, const ParameterOptions& options)
    : state_{std::make_shared<State>(State{device, options})} {}

Parameters Parameters::open(const std::filesystem::path& path, Device device, const ParameterOptions& options) {
  Parameters parameters{device, options};
  State& state = *parameters.state_;
  state.path = path;
  for (const auto& [name, stored] : state.checkpoint.emplace(io::open_checkpoint(path))) {
    state.progress.total += stored.bytes;
  }
  return parameters;
}

Device Parameters::device() const { return state_->device; }

Parameters Parameters::scope(std::string_view name) const {
  Parameters inner = *this;
  inner.prefix_.append(name).push_back('.');
  inner.module_.append(name).push_back('.');
  return inner;
}

Parameters Parameters::scope(std::int64_t index) const { return scope(std::to_string(index)); }

Parameters Parameters::body(std::string_view name, std::string_view member) const {
  Parameters inner = scope(name);
  if (contains(member)) inner.prefix_ = prefix_;
  return inner;
}

Parameters Parameters::stored_as(std::string_view name) const {
  Parameters renamed = *this;
  renamed.prefix_ = std::string{name} + '.';
  return renamed;
}

bool Parameters::contains(std::string_view name) const {
  return state_->lookup(prefix_ + std::string{name}) != nullptr;
}

Tensor Parameters::tensor(std::string_view name, const Shape& shape, const Initial& initial) const {
  const bool is_rounded = !state_->options.frozen && state_->options.precision == ElementType::bf16 && shape.rank() > 1;
  const Request request{prefix_ + std::string{name}, shape, initial, is_rounded ? Weights::bf16 : Weights::f32};
  return state_->remember(request.name, shape, [&] {
    const Tensor values = convert(state_->whole(request), ElementType::f32);
    return state_->options.frozen ? values : ingot::trainable(values, request.name, {state_->options.precision});
  });
}

Tensor Parameters::matrix(std::string_view name, std::int64_t out, std::int64_t in,
                          const MatrixOptions& options) const {
  const Request request = state_->matrix_request(prefix_ + std::string{name}, {out, in}, options);
  if (!state_->options.frozen) return tensor(name, request.shape, request.initial);
  return state_->remember(request.name, {out, in}, [&] { return state_->packed(request, 0, options); });
}

Tensor Parameters::stack(std::string_view name, std::int64_t count, std::int64_t out, std::int64_t in,
                         const MatrixOptions& options) const {
  const Shape shape{count, out, in};
  const Request request = state_->matrix_request(prefix_ + std::string{name}, shape, options);
  if (!state_->options.frozen) return tensor(name, request.shape, request.initial);
  return state_->remember(request.name, shape, [&] {
    return ops::pack_stack(shape, [&](std::int64_t index) { return state_->packed(request, index, options); });
  });
}

Tensor Parameters::constant(std::string_view name, const Shape& shape, const Initial& initial) const {
  const Request request{prefix_ + std::string{name}, shape, initial, Weights::f32};
  skip(name);
  return state_->constants[request.name] = convert(state_->whole(request), ElementType::f32);
}

void Parameters::skip(std::string_view name) const { state_->skipped.insert(prefix_ + std::string{name}); }

NamedTensors Parameters::tensors() const {
  NamedTensors tensors = state_->made;
  std::erase_if(tensors, [this](const auto& entry) { return !entry.first.starts_with(prefix_); });
  return tensors;
}

NamedTensors Parameters::trainable() const {
  if (state_->options.lora) return state_->adapters.tensors();
  return state_->options.frozen ? NamedTensors{} : state_->made;
}

std::vector<std::string> Parameters::unused() const {
  std::vector<std::string> names;
  if (!state_->checkpoint) return names;
  for (const auto& [name, stored] : *state_->checkpoint) {
    if (name.starts_with(prefix_) && !state_->made.contains(name) && !state_->skipped.contains(name) &&
        !state_->is_set_aside(name))
      names.push_back(name);
  }
  return names;
}

const ParameterOptions& nn::options_of(const Parameters& parameters) {
  return detail::Access::state(parameters)->options;
}

Tensor nn::stack_of_parts(const Parameters& scope, const Shape& shape, std::span<const std::string> parts) {
  auto& state = *detail::Access::state(scope);
  const std::int64_t height = shape[1] / std::ssize(parts);
  const auto reader = [&](std::int64_t index, const std::string& part) {
    const std::string name = fmt::format("{}{}.{}.weight", detail::Access::prefix(scope), index, part);
    state.skipped.insert(name);
    return state.row_reader(state.matrix_request(name, {height, shape[2]}, {}), 0);
  };
  std::vector<decltype(ops::RowSource::read)> readers;  // All are checked, though a dry run packs only the first.
  for (std::int64_t index = 0; index < shape[0]; ++index) {
    for (const std::string& part : parts) readers.emplace_back(reader(index, part));
  }
  const auto pack_one = [&](std::int64_t index) {
    const auto read = [&](std::int64_t first, std::int64_t count, Device where) {
      std::vector<Tensor> runs;
      for (std::int64_t row = first; row < first + count; row += runs.back().shape()[0]) {
        const std::int64_t rows = std::min(first + count - row, height - row % height);
        runs.push_back(readers[index * std::ssize(parts) + row / height](row % height, rows, where));
        if (runs.back().type() != runs.front().type()) {
          for (Tensor& run : runs) run = convert(run, ElementType::f32);
        }
      }
      return runs.size() == 1 ? runs.front() : concatenate(runs, 0);
    };
    return state.pack_by_rows({shape[1], shape[2]}, read, {});
  };
  return state.remember(detail::Access::prefix(scope) + parts.front(), shape,
                        [&] { return ops::pack_stack(shape, pack_one); });
}

bool nn::is_copy(std::string_view name, const Parameters& scope, const Parameters& other) {
  const auto stored_in = [name](const Parameters& place) {
    return detail::Access::state(place)->lookup(detail::Access::prefix(place) + std::string{name});
  };
  const io::StoredTensor* copy = stored_in(scope);
  const io::StoredTensor* original = stored_in(other);
  if (!copy || !original) return false;
  return copy->equals(*original, tensor::DryRun::active() ? 1 : copy->bytes);  // A count may go by the start.
}

void nn::require_adapter_used(const Parameters& parameters) {
  const auto& state = *detail::Access::state(parameters);
  state.adapters.require_all_used([&](const std::string& module) { return state.is_set_aside(module); });
}

NamedTensors nn::read_set_aside(const Parameters& parameters) {
  const auto& state = *detail::Access::state(parameters);
  NamedTensors tensors = state.constants;
  if (!state.checkpoint) return tensors;
  for (const auto& [name, stored] : *state.checkpoint) {
    if (state.is_set_aside(name)) tensors.emplace(name, stored.read(Device::cpu()));
  }
  return tensors;
}

nn::Adapters& nn::adapters_of(const Parameters& parameters) { return detail::Access::state(parameters)->adapters; }

nn::Adapter nn::adapter_for(const Parameters& scope, const LinearOptions& linear) {
  Adapters& adapters = adapters_of(scope);
  const std::string& as_stored = detail::Access::prefix(scope);  // As it was named when the checkpoint was written.
  return adapters.make(adapters.has_stored(as_stored) ? as_stored : detail::Access::module(scope), linear);
}

}  // namespace ingot
