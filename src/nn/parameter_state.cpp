#include "nn/parameter_state.hpp"

#include <ingot/ops.hpp>

#include "nn/initial_values.hpp"
#include "tensor/state.hpp"

namespace ingot {
namespace {

/// Far more than any model has, and few enough that a wrong number of layers is refused at once.
constexpr std::size_t max_parameters = 100'000;

Shape with_last_axes_swapped(const Shape& shape) { return shape.with(-2, shape[-1]).with(-1, shape[-2]); }

/// Whether the file has a matrix as [out, in] that the family's checkpoints have as [in, out].
bool is_turned(const nn::ParameterRequest& request, const io::StoredWeight* stored) {
  return request.transposed && stored != nullptr && stored->rows_are_outputs;
}

Tensor new_values(const nn::ParameterRequest& request, const ParameterOptions& options, const Shape& shape,
                  std::int64_t first, Device where) {
  Initial initial = request.initial;
  if (options.deviation && initial.deviation > 0) initial.deviation = shape.rank() > 1 ? *options.deviation : 0;
  return nn::initial_tensor(shape, first, options.seed, request.name, initial, where);
}

}  // namespace

Tensor Parameters::State::remember(const std::string& name, const Shape& shape, const std::function<Tensor()>& make) {
  auto found = made.find(name);
  if (found == made.end()) {
    if (made.size() == max_parameters) {
      fail(ErrorCode::unsupported, "a model has at most {} tensors, and \"{}\" is one more; check its number of layers",
           max_parameters, name);
    }
    found = made.emplace(name, make()).first;
  }
  require(found->second.shape() == shape, "the parameter \"{}\" is {}, but is now asked for as {}", name, found->second,
          to_string(shape));
  return found->second;
}

bool Parameters::State::is_set_aside(const std::string& name) const {
  for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    if (skipped.contains(std::string_view{name}.substr(0, dot + 1))) return true;
  }
  return false;
}

const io::StoredWeight* Parameters::State::lookup(const std::string& name) const {
  if (!checkpoint) return nullptr;
  const auto found = checkpoint->find(name);
  return found == checkpoint->end() ? nullptr : &found->second;
}

const io::StoredWeight* Parameters::State::find(const Request& request) const {
  if (!checkpoint) return nullptr;
  const io::StoredWeight* found = lookup(request.name);
  if (!found) {
    fail(ErrorCode::bad_file, "{}: the weights have no tensor \"{}\"; they do not fit the model's configuration",
         path.string(), request.name);
  }
  const io::StoredTensor& stored = found->tensor;
  const Shape expected = is_turned(request, found) ? with_last_axes_swapped(request.shape) : request.shape;
  if (stored.shape != expected) {
    fail(ErrorCode::bad_file, "{}: \"{}\" has the shape {}, but the model's configuration gives {}",
         stored.file->path().string(), stored.name, to_string(stored.shape), to_string(expected));
  }
  return found;
}

nn::ParameterRequest Parameters::State::matrix_request(std::string name, const Shape& shape,
                                                       const MatrixOptions& matrix) const {
  const Weights packing = nn::packed_as(lookup(name), format());
  return {std::move(name),
          matrix.transposed ? with_last_axes_swapped(shape) : shape,
          matrix.initial.value_or(nn::linear_values(shape[-1])),
          ops::packed_format(packing, {matrix.least_bits}),
          matrix.transposed,
          matrix.least_bits};
}

void Parameters::State::report(std::uint64_t bytes) {
  progress.done += bytes;
  if (checkpoint) progress.done = std::min(progress.done, progress.total);
  options.monitor.report(progress);
}

Tensor Parameters::State::whole(const Request& request) {
  const io::StoredWeight* stored = find(request);
  const Tensor values =
      stored ? nn::read_whole(*stored, request.format, device) : new_values(request, options, request.shape, 0, device);
  report(stored ? stored->bytes() : storage_size(values.type(), values.shape().count()));
  return is_turned(request, stored) ? transpose(values) : values;
}

ops::RowSource Parameters::State::rows_of(const Request& request, std::int64_t index) const {
  const io::StoredWeight* stored = find(request);
  const Shape as_given{request.shape[-2], request.shape[-1]};
  const Shape shape = request.transposed ? with_last_axes_swapped(as_given) : as_given;
  const std::int64_t offset = index * (is_turned(request, stored) ? shape : as_given)[0];
  const nn::ReadRows read =
      stored ? nn::float_rows_of(*stored, request.format, offset)
             : [=, this](std::int64_t first, std::int64_t count, Device where) {
                 return new_values(request, options, as_given.with(0, count), (offset + first) * as_given[1], where);
               };
  if (!request.transposed || is_turned(request, stored)) return {shape, read};
  return {shape, [all = transpose(read(0, as_given[0], device))](std::int64_t first, std::int64_t count, Device where) {
            return slice(all, 0, first, first + count).to(where);
          }};
}

Tensor Parameters::State::packed(const std::string& name, const Shape& shape, const nn::OriginalMatrix& original,
                                 Weights packing, int least_bits) {
  originals[name] = original;
  const auto pack_one = [&](std::int64_t index) {
    ops::RowSource source = original(index);
    source.on_read = [this](const Tensor& rows) { report(storage_size(rows.type(), rows.shape().count())); };
    return ops::pack_rows(source, packing, {least_bits}, device);
  };
  return shape.rank() == 2 ? pack_one(0) : ops::pack_stack(shape, pack_one);
}

Tensor Parameters::State::repacked(ops::EncodedSource source, std::uint64_t stored_bytes) {
  source.on_read = [this, row_bytes = stored_bytes / (source.shape.count() / source.shape[-1])](std::int64_t rows) {
    report(rows * row_bytes);
  };
  return ops::repack(source, device);
}

Tensor Parameters::State::frozen(const Request& request, const Shape& shape) {
  return remember(request.name, shape, [&] {
    const io::StoredWeight* stored = find(request);
    if (stored && (!request.transposed || stored->rows_are_outputs)) {
      if (auto kept = nn::kept_form_of(*stored, format())) return repacked(*std::move(kept), stored->bytes());
    }
    return packed(
        request.name, shape, [=, this](std::int64_t index) { return rows_of(request, index); }, request.format,
        request.least_bits);
  });
}

}  // namespace ingot
