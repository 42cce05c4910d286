#include "io/staged_folder.hpp"

#include <random>
#include <utility>

#include "base/fail.hpp"
#include "io/file.hpp"
#include "io/output_file.hpp"

namespace ingot::io {

StagedFolder::StagedFolder(const std::filesystem::path& place) {
  require(!place.empty(), "the folder to write has no name");
  std::error_code error;
  if (is_listed(place) && !(is_directory(place, error) && is_empty(place, error))) {
    fail(ErrorCode::bad_file, "{}: it exists and is no empty folder; choose another, or remove it", place.string());
  }
  place_ = weakly_canonical(absolute(place) / "", error).parent_path();
  if (!place_.has_filename() || exists(place, error)) place_ = canonical(place, error);
  staging_ = fmt::format("{}.{:x}{}", place_.string(), std::random_device{}(), partial_extension);
  existed_ = exists(place_, error);
  for (base_ = place_.parent_path(); base_.has_relative_path() && !is_listed(base_);) base_ = base_.parent_path();
  if (existed_) {
    rename(place_, staging_, error);
    if (error)
      fail(ErrorCode::bad_file, "{}: cannot be filled in one step: {}; name a new folder inside it", place.string(),
           error.message());
  } else if (!create_directories(staging_, error)) {
    fail(ErrorCode::bad_file, "{}: cannot be made a folder: {}", place.string(), error.message());
  }
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry{staging_, ignored}, end; entry != end; entry.increment(ignored))
    remove_all(entry->path(), ignored);
  if (existed_) {
    rename(staging_, place_, ignored);
  } else {
    std::filesystem::path made = staging_;
    while (made != base_ && remove(made, ignored)) made = made.parent_path();
  }
}

// Renaming replaces an empty folder, and fails if anything has come into it meanwhile.
void StagedFolder::commit() {
  std::error_code error;
  rename(staging_, place_, error);
  if (!error) return;
  fail(ErrorCode::bad_file, "{}: cannot be written: {}; the model is in {}", place_.string(), error.message(),
       std::exchange(staging_, {}).string());
}

}  // namespace ingot::io
