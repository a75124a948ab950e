#pragma once

#include <filesystem>
#include <string>

#include "ops/hash_table.h"

namespace thaw::tf {

/// How the lines of a text file become the entries of a table.
struct VocabularyFormat {
  struct Field {
    static constexpr int64_t kWholeLine = -2;
    static constexpr int64_t kLineNumber = -1;
    /// One of those, or a column from 0 on.
    int64_t index = kWholeLine;
    DType dtype = DType::String;
  };
  Field key;
  Field value;
  /// How many lines are read. All, if it is -1.
  int64_t size = -1;
  /// Is added to line numbers.
  int64_t offset = 0;
  std::string delimiter;
};

ops::LookupTable parse_vocabulary(std::string content, const VocabularyFormat& format);
ops::LookupTable read_vocabulary(const std::filesystem::path& file, const VocabularyFormat& format);

}  // namespace thaw::tf
