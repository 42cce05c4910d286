#include "training/run_folder.hpp"

#include <algorithm>
#include <array>

#include "base/access.hpp"
#include "base/fail.hpp"
#include "io/hub/model_files.hpp"
#include "io/output_file.hpp"
#include "models/model_identity.hpp"
#include "nn/adapters.hpp"
#include "training/loss_curve.hpp"
#include "training/saved_run.hpp"
#include "training/trainable_state.hpp"

namespace ingot::training {
namespace {

namespace fs = std::filesystem;

/// What a run replaces whoever changed it.
constexpr std::array result_files{models::checkpoint_file, hub::weights_file, nn::adapter_weights_file,
                                  loss_table_file,         loss_picture_file, mark_file};

void refuse_as_output(const fs::path& output, const fs::path& input, std::string_view role) {
  if (std::error_code ignored; !equivalent(output, input, ignored)) return;
  fail(ErrorCode::bad_file, "{}: the run would write to it, but it is {}, {}; choose another output folder",
       output.string(), role, input.string());
}

/// Returns `options.out`, if writing there harms nothing that the run reads, by whatever path or link.
const fs::path& apart_from_inputs(const TrainingOptions& options, const TrainableModel& trained,
                                  const SettingsFiles& files) {
  const auto& model = *detail::Access::state(trained);
  std::error_code ignored;
  const fs::path out = weakly_canonical(absolute(options.out, ignored), ignored);  // It may pass through a new folder.
  std::vector<fs::path> replaced;
  for (const fs::path& file : fs::directory_iterator{out, ignored}) {
    if (std::ranges::count(result_files, file.filename().string()) > 0 || file.extension() == io::partial_extension)
      replaced.push_back(file);
  }
  for (const fs::path& folder : {model.folder.path(), model.adapter.value_or(model.folder.path())}) {
    refuse_as_output(out, folder, "the folder of the model");
    for (const fs::path& input : fs::directory_iterator{folder, ignored}) {
      if (input.filename() == mark_file) continue;
      for (const fs::path& file : replaced) refuse_as_output(file, input, "a file of the model");
    }
  }
  for (const auto& [name, contents] : files) replaced.push_back(out / name);
  for (const fs::path& data : {options.data, options.eval.value_or(options.data)}) {
    for (const fs::path& file : replaced) refuse_as_output(file, data == "-" ? "/dev/stdin" : data, "the data");
  }
  return options.out;
}

void refuse_earlier_run(const OutputFolder& folder, bool resume) {
  if (folder.has(models::checkpoint_file)) {
    if (resume) return;
    fail(ErrorCode::bad_file, "{}: it holds an earlier run; resume that, or choose another folder",
         folder.path().string());
  }
  if (folder.has(hub::weights_file) || folder.has(nn::adapter_weights_file)) {
    fail(ErrorCode::bad_file, "{}: it holds a model and no checkpoint; choose another folder", folder.path().string());
  }
}

}  // namespace

RunFolder::RunFolder(const TrainableModel& model, const TrainingOptions& options)
    : model_{model},
      files_{detail::Access::state(model)->settings_files()},
      folder_{apart_from_inputs(options, model, files_)} {
  refuse_earlier_run(folder_, options.resume);
  detail::Access::state(model)->require_room_in(folder_, files_);
}

void RunFolder::save_model() {
  detail::Access::state(model_)->save_weights(folder_.path());
  folder_.update(files_);
}

}  // namespace ingot::training
