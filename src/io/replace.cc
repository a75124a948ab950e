// Writing that never leaves half a file.

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "core/error.h"
#include "io/file.h"

namespace thaw::io {
namespace {

namespace fs = std::filesystem;

/// A file beside the target, which is removed unless it is kept.
class Temporary {
 public:
  Temporary(const fs::path& target, std::string_view kind) {
    static std::atomic<unsigned> serial = 0;
    do {
      path_ = target.parent_path() / text(".thaw-{}-{}.{}", getpid(), serial++, kind);
      descriptor_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    check_written(descriptor_ >= 0);
  }
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary() {
    close(descriptor_);
    if (!is_kept_) unlink(path_.c_str());
  }

  const fs::path& path() const { return path_; }
  void sync() const { check_written(fsync(descriptor_) == 0); }
  void keep() { is_kept_ = true; }

 private:
  fs::path path_;
  int descriptor_ = -1;
  bool is_kept_ = false;
};

template <class Action>
auto writing(const fs::path& path, const Action& action) {
  try {
    return action();
  } catch (const std::system_error& failure) {
    fail(ErrorKind::BadInput, "cannot write {}: {}", path.string(), failure.code().message());
  }
}

/// The new content of a file, whole and on the disk, but not yet in its place.
class Replacement {
 public:
  Replacement(const fs::path& path, const FileWriter& write) : path_(path) {
    // A link is written through, so that it stays a link.
    std::error_code error;
    target_ = fs::weakly_canonical(path, error);
    if (error) target_ = path;
    const fs::file_status old = fs::status(target_, error);
    has_earlier_ = fs::exists(old);
    require(!has_earlier_ || fs::is_regular_file(old), ErrorKind::BadInput, "cannot write {}: not a regular file",
            path.string());
    writing(path_, [&] {
      content_ = std::make_unique<Temporary>(target_, "partial");
      write(content_->path());
      if (has_earlier_) fs::permissions(content_->path(), old.permissions(), error);
      content_->sync();
    });
  }

  void commit() {
    writing(path_, [&] { fs::rename(content_->path(), target_); });
    is_committed_ = true;
  }

  /// Takes the earlier file out of its place, in a way that undo() reverses.
  void set_aside() {
    if (!has_earlier_) return;
    writing(path_, [&] {
      auto aside = std::make_unique<Temporary>(target_, "earlier" + target_.extension().string());
      fs::rename(target_, aside->path());
      earlier_ = std::move(aside);
    });
  }

  /// False if the earlier file has to stay where it was set aside.
  bool undo() {
    if (!earlier_) return !is_committed_ || unlink(target_.c_str()) == 0;
    keep_earlier();
    return std::rename(earlier_->path().c_str(), target_.c_str()) == 0;
  }

  void keep_earlier() {
    if (earlier_) earlier_->keep();
  }

 private:
  fs::path path_;
  fs::path target_;
  bool has_earlier_ = false;
  bool is_committed_ = false;
  std::unique_ptr<Temporary> content_;
  std::unique_ptr<Temporary> earlier_;
};

/// Puts off this thread's signals for as long as it lives.
class Undisturbed {
 public:
  Undisturbed() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void check_written(bool done) {
  if (!done) throw std::system_error(errno, std::generic_category());
}

void replace_file(const fs::path& path, const FileWriter& write) { Replacement(path, write).commit(); }

void replace_pair(const fs::path& path, const FileWriter& write, const fs::path& companion_path,
                  const FileWriter& write_companion) {
  Replacement file(path, write);
  Replacement companion(companion_path, write_companion);
  // Two files cannot be renamed at once. In this order the file is never seen with the wrong companion.
  const Undisturbed undisturbed;
  try {
    file.set_aside();
    companion.set_aside();
    companion.commit();
    file.commit();
  } catch (...) {
    file.keep_earlier();
    if (companion.undo()) file.undo();
    throw;
  }
}

void write_file(const fs::path& path, std::string_view content) {
  write_pieces(path, [&](const Append& append) { append(content); });
}

void write_pieces(const fs::path& path, const std::function<void(const Append&)>& produce) {
  replace_file(path, [&](const fs::path& temporary) {
    const Stream stream(std::fopen(temporary.c_str(), "wbe"));
    check_written(stream != nullptr);
    produce([&](std::string_view piece) {
      check_written(std::fwrite(piece.data(), 1, piece.size(), stream.get()) == piece.size());
    });
    check_written(std::fflush(stream.get()) == 0);
  });
}

}  // namespace thaw::io
