#include "quantizing/working_model.hpp"

#include "models/loader.hpp"
#include "nn/context.hpp"

namespace ingot::quantizing {

WorkingModel::WorkingModel(const std::filesystem::path& path, const LoadOptions& options) {
  models::Loader loader{path, options, /*random_weights=*/false,
                        [](const models::LoadedModel& /*model*/, ModelInfo& /*info*/) {}};
  model_ = detail::Access::make<LanguageModel>(
      std::make_shared<const models::LoadedModel>(std::move(loader).load(&parameters_)));
  for (const auto& [name, tensor] : parameters().tensors()) {
    if (const auto& layout = tensor::layout_of(tensor))
      matrices_.push_back({name, tensor, nn::originals_of(parameters()).at(name), layout->code});
  }
  for (Matrix& matrix : matrices_) by_storage_[&tensor::storage_of(matrix.working)] = &matrix;
}

Matrix* WorkingModel::matrix_of(const ops::Node& node) {
  for (const Tensor& input : node.inputs) {
    const auto found = input ? by_storage_.find(&tensor::storage_of(input)) : by_storage_.end();
    if (found != by_storage_.end()) return found->second;
  }
  return nullptr;
}

Tensor WorkingModel::forward(const Tensor& tokens, std::int64_t sequences) const {
  const std::int64_t count = tokens.shape()[0];
  const auto length = static_cast<std::int32_t>(count / sequences);
  std::vector<std::int32_t> positions(count);
  for (std::int32_t i = 0; i < count; ++i) positions[i] = i % length;
  detail::Access::State<Context> state{.positions = Tensor::from(positions, {count}),
                                       .lengths = Tensor::from(std::vector(count, length), {count}),
                                       .sequences = sequences};
  auto context = detail::Access::make<Context>(state);
  return loaded().model->forward(tokens, context);
}

void WorkingModel::release_matrices() {
  for (const Matrix& matrix : matrices_) tensor::storage_of(matrix.working).give_back();
}

}  // namespace ingot::quantizing
