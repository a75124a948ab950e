#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tensorflow/formats/checkpoint.h"
#include "tensorflow/source.h"

namespace thaw::tf {

/// The name under which nodes share a variable.
std::string variable_name(const std::string& node_name, const Attrs& attrs);

/// Gives variables the values that the model's own restore op would, without running it.
class SavedVariables {
 public:
  /// The checkpoint is not opened until a value is asked for.
  explicit SavedVariables(const Source& source) : source_(source) {}

  Tensor read(const std::string& name);

  /// A variable may be a slice of a saved tensor, which TensorFlow spells as "SIZE... START,LENGTH:-".
  struct Entry {
    std::string key;
    std::string slice;
  };

 private:
  const Source& source_;
  std::optional<Checkpoint> checkpoint_;
  std::map<std::string, Entry> entries_;
};

}  // namespace thaw::tf
