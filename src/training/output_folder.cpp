#include "training/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "base/fail.hpp"
#include "io/digest.hpp"
#include "io/file.hpp"
#include "io/output_file.hpp"

namespace ingot::training {
namespace {

namespace fs = std::filesystem;

std::uint64_t digest_of_contents(std::string_view contents) { return io::Digest{}.add(contents).value(); }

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
  mark_ = ::open((path_ / mark_file).c_str(), O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (mark_ < 0) io::fail_to_write(path_ / mark_file);
  if (::flock(mark_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {  // Some file systems have no locks.
    ::close(mark_);
    fail(ErrorCode::bad_file, "{}: another run is writing to this folder", path_.string());
  }
  for (const fs::directory_entry& entry : fs::directory_iterator{path_, error}) {
    if (entry.path().extension() == io::partial_extension) remove(entry.path(), error);
  }
  std::ifstream lines{path_ / mark_file};
  std::uint64_t digest = 0;
  for (std::string name; std::getline(lines >> std::hex >> digest >> std::ws, name);) recorded_[name].push_back(digest);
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

bool OutputFolder::started_as(const std::string& name, std::string_view contents) const {
  const std::uint64_t digest = digest_of_contents(contents);
  const auto found = recorded_.find(name);
  return holds(name, digest) || (found != recorded_.end() && found->second.back() == digest);
}

bool OutputFolder::keeps_other_than(const std::string& name, std::string_view contents) const {
  return has(name) && !is_own(name) && !holds(name, digest_of_contents(contents));
}

void OutputFolder::update(const SettingsFiles& files) {
  std::error_code ignored;  // Writing a file names the fault.
  for (const auto& [name, contents] : files) {
    const std::uint64_t digest = digest_of_contents(contents);
    record(name, digest);  // First, so that a run that is killed leaves no file that would pass for the user's.
    if (has(name) && (holds(name, digest) || !is_own(name))) continue;
    create_directories((path_ / name).parent_path(), ignored);
    io::replace_file(path_ / name, contents);
  }
  for (const auto& [name, digests] : recorded_) {
    if (!files.contains(name) && is_own(name)) remove(path_ / name, ignored);
  }
}

bool OutputFolder::holds(const std::string& name, std::uint64_t digest) const {
  if (std::error_code ignored; !is_regular_file(path_ / name, ignored)) return false;
  const io::InputFile file{path_ / name};
  return io::Digest{}.add(file, file.size()).value() == digest;
}

bool OutputFolder::is_own(const std::string& name) const {
  std::error_code ignored;
  // Ingot makes no links, and owns nothing that lies behind one or outside the folder.
  const bool lies_inside =
      fs::path{name}.is_relative() && canonical(path_ / name, ignored) == canonical(path_, ignored) / name;
  const auto found = recorded_.find(name);
  return lies_inside && found != recorded_.end() &&
         std::ranges::any_of(found->second, [&](std::uint64_t digest) { return holds(name, digest); });
}

void OutputFolder::record(const std::string& name, std::uint64_t digest) {
  std::vector<std::uint64_t>& digests = recorded_[name];
  if (!digests.empty() && digests.back() == digest) return;
  digests.push_back(digest);
  io::write_all(mark_, fmt::format("{:016x} {}\n", digest, name), path_ / mark_file);
  ::fsync(mark_);
}

}  // namespace ingot::training
