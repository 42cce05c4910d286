#include "models/training/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "io/file.hpp"
#include "io/output_file.hpp"
#include "runtime/fail.hpp"

namespace ingot::training {
namespace {

namespace fs = std::filesystem;

/// An empty file, which says whose the folder is, and which its writer locks.
constexpr std::string_view mark_file = ".ingot";

bool has_only_the_mark(const fs::path& folder) {
  std::error_code error;
  const auto is_mark = [](const fs::directory_entry& entry) {
    return entry.path().filename() == mark_file || entry.path().filename() == ".DS_Store";  // The Finder leaves that.
  };
  return std::ranges::all_of(fs::directory_iterator{folder, error}, is_mark) && !error;
}

}  // namespace

OutputFolder::OutputFolder(fs::path path) : path_{std::move(path)} {
  std::error_code error;
  is_made_here_ = create_directories(path_, error);
  if (error) fail(ErrorCode::bad_file, "{}: cannot be made a folder: {}", path_.string(), error.message());
  if (!has(mark_file) && !has_only_the_mark(path_)) {
    fail(ErrorCode::bad_file, "{}: the folder has files, and Ingot did not write it; choose another", path_.string());
  }
  mark_ = ::open((path_ / mark_file).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (mark_ < 0) io::fail_to_write(path_);
  if (::flock(mark_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {  // Some file systems have no locks.
    ::close(mark_);
    fail(ErrorCode::bad_file, "{}: another run is writing to this folder", path_.string());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator{path_, error}) {
    if (entry.path().extension() == io::partial_extension) remove(entry.path(), error);
  }
}

OutputFolder::~OutputFolder() {
  if (has_only_the_mark(path_)) {
    std::error_code ignored;
    remove(path_ / mark_file, ignored);
    if (is_made_here_) remove(path_, ignored);
  }
  ::close(mark_);
}

bool OutputFolder::has(std::string_view name) const { return io::is_listed(path_ / name); }

}  // namespace ingot::training
