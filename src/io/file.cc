#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/error.h"
#include "core/pages.h"

namespace thaw::io {
namespace {

namespace fs = std::filesystem;

using Stream = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

[[noreturn]] void fail_with_errno(const fs::path& path) {
  fail("{}: {}", path.string(), std::generic_category().message(errno));
}

}  // namespace

std::string read_file(const fs::path& path) {
  const Stream stream(std::fopen(path.c_str(), "rbe"));
  if (!stream) fail_with_errno(path);
  std::string content;
  std::error_code no_size;
  if (const auto size = fs::file_size(path, no_size); !no_size) {
    content.reserve(size);
    prefer_huge_pages(content.data(), size);
  }
  std::array<char, 1U << 16U> block;
  while (const size_t count = std::fread(block.data(), 1, block.size(), stream.get())) {
    content.append(block.data(), count);
  }
  if (std::ferror(stream.get()) != 0) fail_with_errno(path);
  return content;
}

InputFile::InputFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_with_errno(path_);
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("{}: not a regular file", path_.string());
  }
  size_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::check_range(std::uint64_t offset, std::uint64_t count) const {
  require(offset <= size_ && count <= size_ - offset,
          "{}: the file is truncated: it has {} bytes, but {} are needed from byte {} on", path_.string(), size_, count,
          offset);
}

void InputFile::read(std::uint64_t offset, std::uint64_t count, void* target) const {
  check_range(offset, count);
  for (std::uint64_t done = 0; done < count;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(target) + done, count - done, offset + done);
    if (got < 0 && errno != EINTR) fail_with_errno(path_);
    require(got != 0, "{}: the file shrank while it was read", path_.string());
    done += std::max<ssize_t>(got, 0);
  }
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  check_range(offset, count);
  std::string content(count, '\0');
  read(offset, count, content.data());
  return content;
}

std::string InputFile::head() const { return read(0, std::min<std::uint64_t>(size_, 256)); }

void refuse_failed_download(const fs::path& path, std::string_view head) {
  require(!head.empty(), "{}: the file is empty", path.string());
  require(!head.starts_with("version https://git-lfs"),
          "{}: this is a Git LFS pointer, not the file itself. Fetch it with `git lfs pull`.", path.string());
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  for (const std::string_view opening : {"<!DOCTYPE html", "<!doctype html", "<!DOCTYPE HTML", "<html", "<HTML"}) {
    require(!head.starts_with(opening), "{}: this is an HTML page. Download the raw file instead.", path.string());
  }
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  std::error_code error;
  // A link is written through, so that it stays a link.
  fs::path target = fs::weakly_canonical(path, error);
  if (error) target = path;
  const fs::file_status old = fs::status(target, error);
  require(!fs::exists(old) || fs::is_regular_file(old), "cannot write {}: not a regular file", path.string());

  static std::atomic<unsigned> serial = 0;
  fs::path temporary;
  int descriptor = -1;
  do {
    temporary = target.parent_path() / text(".thaw-{}-{}.partial", getpid(), serial++);
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  const auto check = [&](bool done) {
    if (!done) fail("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  };
  check(descriptor >= 0);
  try {
    try {
      write(temporary);
    } catch (const std::system_error& failure) {
      fail("cannot write {}: {}", path.string(), failure.code().message());
    }
    if (fs::exists(old)) fs::permissions(temporary, old.permissions(), error);
    check(fsync(descriptor) == 0 && std::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    close(descriptor);
    fs::remove(temporary, error);
    throw;
  }
  close(descriptor);
}

void write_file(const fs::path& path, std::string_view content) {
  replace_file(path, [&](const fs::path& temporary) {
    const Stream stream(std::fopen(temporary.c_str(), "wbe"));
    const bool written = stream && std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
                         std::fflush(stream.get()) == 0;
    if (!written) throw std::system_error(errno, std::generic_category());
  });
}

}  // namespace thaw::io
