#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "thaw/tensor.h"

namespace thaw::tf {

/// The variables that TensorFlow saved under a prefix. Values are read when they are asked for.
///
///     Version 2:  PREFIX.index and PREFIX.data-00000-of-0000N
///     Version 1:  PREFIX, or PREFIX-00000-of-0000N
class Checkpoint {
 public:
  /// The name of any of the checkpoint's files, or of its .meta file, also serves as the prefix.
  explicit Checkpoint(const std::filesystem::path& prefix);

  bool contains(const std::string& key) const;
  /// The whole tensor, with its slices assembled and its checksums verified.
  Tensor read(const std::string& key) const;
  /// In sorted order.
  std::vector<std::string> keys() const;
  const std::filesystem::path& prefix() const { return prefix_; }

 private:
  struct Contents;

  std::filesystem::path prefix_;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace thaw::tf
