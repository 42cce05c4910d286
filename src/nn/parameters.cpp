#include <algorithm>
#include <ingot/ops.hpp>
#include <utility>

#include "io/model_source.hpp"
#include "nn/adapter_stacks.hpp"
#include "nn/parameter_state.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

using ParameterState = detail::Access::State<Parameters>;

Tensor plain_parameter(ParameterState& state, nn::ParameterRequest request) {
  const ParameterOptions& options = state.options;
  const bool is_rounded = !options.frozen && options.precision == ElementType::bf16 && request.shape.rank() > 1;
  request.format = is_rounded ? Weights::bf16 : Weights::f32;
  return state.remember(request.name, request.shape, [&] {
    const Tensor values = convert(state.whole(request), ElementType::f32);
    return options.frozen ? values : trainable(values, request.name, {options.precision});
  });
}

/// The weight of one of the Linears that an expert's matrix is made of.
nn::ParameterRequest part_request(const Parameters& scope, std::int64_t expert, const std::string& part,
                                  const Shape& shape) {
  return detail::Access::state(scope)->matrix_request(
      fmt::format("{}{}.{}.weight", detail::Access::prefix(scope), expert, part), shape, {});
}

}  // namespace

Parameters::Parameters(Device device, const ParameterOptions& options)
    : state_{std::make_shared<State>(State{device, options})} {}

Parameters Parameters::open(const std::filesystem::path& path, Device device, const ParameterOptions& options) {
  const bool is_model = path.extension() == ".gguf" || io::is_listed(path / "config.json");
  return nn::parameters_of(is_model ? io::ModelSource{path}.weights() : io::plain_weights(io::open_checkpoint(path)),
                           path, device, options);
}

Parameters nn::parameters_of(io::StoredWeights weights, const std::filesystem::path& path, Device device,
                             const ParameterOptions& options) {
  Parameters parameters{device, options};
  ParameterState& state = *detail::Access::state(parameters);
  state.path = path;
  for (const auto& [name, stored] : state.checkpoint.emplace(std::move(weights)))
    state.progress.total += stored.bytes();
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
  return plain_parameter(*state_, {prefix_ + std::string{name}, shape, initial});
}

Tensor Parameters::matrix(std::string_view name, std::int64_t out, std::int64_t in,
                          const MatrixOptions& options) const {
  const nn::ParameterRequest request = state_->matrix_request(prefix_ + std::string{name}, {out, in}, options);
  if (options.transposed) state_->transposed.insert(request.name);
  return state_->options.frozen ? state_->frozen(request, {out, in}) : plain_parameter(*state_, request);
}

Tensor Parameters::stack(std::string_view name, std::int64_t count, std::int64_t out, std::int64_t in,
                         const MatrixOptions& options) const {
  const nn::ParameterRequest request = state_->matrix_request(prefix_ + std::string{name}, {count, out, in}, options);
  if (options.transposed) state_->transposed.insert(request.name);
  return state_->options.frozen ? state_->frozen(request, {count, out, in}) : plain_parameter(*state_, request);
}

Tensor Parameters::constant(std::string_view name, const Shape& shape, const Initial& initial) const {
  const nn::ParameterRequest request{prefix_ + std::string{name}, shape, initial, Weights::f32};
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
  if (state_->options.lora || (state_->options.adapter && state_->options.trains_adapter))
    return state_->adapters.tensors();
  return state_->options.frozen ? NamedTensors{} : state_->made;
}

std::vector<std::string> Parameters::unused() const {
  std::vector<std::string> names;
  if (!state_->checkpoint) return names;
  for (const auto& [name, stored] : *state_->checkpoint) {
    if (name.starts_with(prefix_) && !state_->made.contains(name) && !state_->skipped.contains(name) &&
        !stored.is_optional && !state_->is_set_aside(name))
      names.push_back(name);
  }
  return names;
}

const ParameterOptions& nn::options_of(const Parameters& parameters) {
  return detail::Access::state(parameters)->options;
}

bool nn::have_one_form(const Parameters& scope, std::span<const std::string> parts) {
  const ParameterState& state = *detail::Access::state(scope);
  const auto form_of = [&](const std::string& part) {
    const io::StoredWeight* stored = state.lookup(fmt::format("{}0.{}.weight", detail::Access::prefix(scope), part));
    const auto kept = stored ? kept_form_of(*stored, state.format()) : std::nullopt;
    return std::pair{kept ? std::optional{kept->layout} : std::nullopt, packed_as(stored, state.format())};
  };
  return std::ranges::all_of(parts, [&](const std::string& part) { return form_of(part) == form_of(parts.front()); });
}

Tensor nn::stack_of_parts(const Parameters& scope, const std::string& name, const Shape& shape,
                          std::span<const std::string> parts) {
  ParameterState& state = *detail::Access::state(scope);
  const std::int64_t height = shape[1] / std::ssize(parts);
  std::vector<ParameterRequest> requests;
  std::vector<ops::EncodedSource> kept;
  std::uint64_t stored_bytes = 0;
  for (std::int64_t i = 0; i < shape[0] * std::ssize(parts); ++i) {
    const ParameterRequest& request =
        requests.emplace_back(part_request(scope, i / std::ssize(parts), parts[i % parts.size()], {height, shape[2]}));
    const io::StoredWeight& stored = *state.find(request);
    state.skipped.insert(request.name);
    stored_bytes += stored.bytes();
    if (auto own = kept_form_of(stored, state.format())) kept.push_back(*std::move(own));
    if (!kept.empty() && (std::ssize(kept) != i + 1 || kept.back().layout != kept.front().layout ||
                          !kept.back().column_order.empty() || kept.back().layout.is_rotated())) {
      fail(ErrorCode::unsupported,
           "{}: \"{}\" is not quantized as the other experts are, or has its columns in another order (desc_act); that "
           "runs only in f32 or bf16",
           state.path.string(), request.name);
    }
  }
  const auto original = [&state, requests, shape, height, count = std::ssize(parts)](std::int64_t expert) {
    std::vector<ReadRows> readers(count);
    for (std::int64_t i = 0; i < count; ++i) readers[i] = state.rows_of(requests[expert * count + i], 0).read;
    return ops::RowSource{{shape[1], shape[2]}, joined(std::move(readers), height)};
  };
  const std::string full_name = detail::Access::prefix(scope) + name;
  return state.remember(full_name, shape, [&] {
    return kept.empty() ? state.packed(full_name, shape, original, requests.front().format, 0)
                        : state.repacked(joined(std::move(kept), shape), stored_bytes);
  });
}

const std::map<std::string, nn::OriginalMatrix>& nn::originals_of(const Parameters& parameters) {
  return detail::Access::state(parameters)->originals;
}

bool nn::is_transposed(const Parameters& parameters, const std::string& name) {
  return detail::Access::state(parameters)->transposed.contains(name);
}

NamedTensors nn::read_unquantized(const Parameters& parameters) {
  const ParameterState& state = *detail::Access::state(parameters);
  NamedTensors tensors;
  for (const NamedTensors* all : {&state.made, &state.constants}) {
    for (const auto& [name, tensor] : *all) {
      const io::StoredWeight* stored = state.lookup(name);
      if (stored && !tensor::layout_of(tensor)) tensors.emplace(name, read_whole(*stored, Weights::f32, Device::cpu()));
    }
  }
  return tensors;
}

bool nn::is_copy(std::string_view name, const Parameters& scope, const Parameters& other) {
  const auto stored_in = [name](const Parameters& place) {
    return detail::Access::state(place)->lookup(detail::Access::prefix(place) + std::string{name});
  };
  const io::StoredWeight* copy = stored_in(scope);
  const io::StoredWeight* original = stored_in(other);
  if (!copy || !original || copy->other_bytes > 0) return false;
  return copy->tensor.equals(original->tensor,
                             tensor::DryRun::active() ? 1 : copy->bytes());  // A count may go by the start.
}

void nn::add_stacked_adapter(const Parameters& parameters, const std::filesystem::path& folder) {
  detail::Access::state(parameters)->stacked_adapters.emplace_back(parameters.device(), folder);
}

void nn::require_adapter_used(const Parameters& parameters) {
  const auto& state = *detail::Access::state(parameters);
  const auto is_excused = [&](const std::string& module) { return state.is_set_aside(module); };
  state.adapters.require_all_used(is_excused);
  for (const Adapters& stacked : state.stacked_adapters) stacked.require_all_used(is_excused);
}

NamedTensors nn::read_set_aside(const Parameters& parameters) {
  const auto& state = *detail::Access::state(parameters);
  NamedTensors tensors = state.constants;
  if (!state.checkpoint) return tensors;
  for (const auto& [name, stored] : *state.checkpoint) {
    if (state.is_set_aside(name))
      tensors.emplace(
          name, stored.encoded ? read_whole(stored, Weights::f32, Device::cpu()) : stored.tensor.read(Device::cpu()));
  }
  return tensors;
}

nn::Adapters& nn::adapters_of(const Parameters& parameters) { return detail::Access::state(parameters)->adapters; }

nn::Adapter nn::adapter_for(const Parameters& scope, const LinearOptions& linear) {
  ParameterState& state = *detail::Access::state(scope);
  const std::string& in_model = detail::Access::module(scope);
  const std::string& as_stored = detail::Access::prefix(scope);
  return state.stacked_adapters.empty()
             ? state.adapters.make(in_model, as_stored, linear)
             : stack_adapters(state.stacked_adapters, in_model, as_stored, linear, state.device);
}

}  // namespace ingot
