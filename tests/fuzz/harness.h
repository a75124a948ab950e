#pragma once

// What the fuzz targets share.

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "thaw/error.h"
#include "thaw/limits.h"

namespace thaw::fuzz {

/// Small, so that each trial is quick.
constexpr Limits kLimits{.nodes = 3000,
                         .nesting = 8,
                         .tensor_bytes = 1 << 18,
                         .memory_bytes = 1 << 26,
                         .folding = 1 << 20,
                         .loop_steps = 64};
constexpr std::chrono::milliseconds kTimeForRun{200};

/// Whether the action did without an Error.
template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// For a tokenizer to work on.
inline std::vector<std::string> sample_lines() {
  return {"",
          "##",
          "tatami",
          "  A note,\tat sea. ##ta",
          "\uFB01e\u0301\u00AD \u4E2D\u6587\u3000\U0001F600",
          "a\xFF\xE2\x82\x01"};
}

/// The folder of this process, for what can be read only from files.
inline const std::filesystem::path& scratch() {
  static const struct Folder {
    Folder() { std::filesystem::create_directory(path); }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::filesystem::path path = std::filesystem::temp_directory_path() / ("thaw-fuzz-" + std::to_string(getpid()));
  } folder;
  return folder.path;
}

/// Writes a file there.
inline std::filesystem::path as_file(const char* name, std::string_view content) {
  std::filesystem::path path = scratch() / name;
  std::filesystem::remove(path);  // A file system may flush a file that is overwritten.
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

}  // namespace thaw::fuzz
