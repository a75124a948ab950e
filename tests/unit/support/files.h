#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "thaw/error.h"

namespace thaw {

/// An empty folder that is removed with the object.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "thaw-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make " + pattern);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// A file in the `data` folder of the test program's source folder.
inline std::filesystem::path test_data(const std::string& name) {
  // The portable folder runs far from the source.
  const char* moved = std::getenv("THAW_TEST_DATA");
  return std::filesystem::path(moved ? moved : THAW_TEST_DATA) / name;
}

/// Whether `action` throws an Error that says `words`.
template <class Action>
testing::AssertionResult refuses(const Action& action, const std::string& words) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// The kind of the Error that `action` throws.
template <class Action>
std::optional<ErrorKind> kind_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

}  // namespace thaw
