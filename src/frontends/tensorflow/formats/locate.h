#pragma once

// Finds a model's files from any path that a person might take for the model. Where there is a choice of weights, it is
// refused and listed.

#include <filesystem>
#include <string>
#include <vector>

namespace thaw::tf {

struct ModelPaths {
  std::filesystem::path graph;
  /// A prefix. Empty where `graph` is just the path that was given.
  std::filesystem::path checkpoint;
};

/// From a graph's file, a SavedModel's folder or any file of it, or anything that checkpoint_prefix takes.
ModelPaths locate_model(const std::filesystem::path& given);

/// From the prefix, any file of the checkpoint, its .meta file, its folder, or a SavedModel.
std::filesystem::path checkpoint_prefix(const std::filesystem::path& given);

/// "STEM-00000-of-00002"
std::filesystem::path shard_path(const std::string& stem, int shard, int count);

/// The tables of a checkpoint of version 1. If there is no checkpoint, it is refused with those that lie beside it.
std::vector<std::filesystem::path> version1_files(const std::filesystem::path& prefix);

}  // namespace thaw::tf
