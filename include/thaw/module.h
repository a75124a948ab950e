#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "thaw/model.h"

namespace thaw {

/// A part of a module. The first four fields mean what they do in LoadOptions.
struct Cut {
  std::string signature;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Shape> shapes;
  /// Nodes to run for what they do to variables. With targets, there are no outputs unless they are named.
  std::vector<std::string> targets;
};

/// An opened file. The models that are cut from it hold one copy of its weights, and their sessions see each other's
/// writes if they ask for SessionOptions::shared_variables. It is cheap to copy, and may be shared by threads.
class Module {
 public:
  /// As Model::load, but the options may not name a cut. The files are read as the cuts need them, and must not change.
  static Module open(const std::filesystem::path& path, const LoadOptions& options = {});
  static Module open(std::span<const std::byte> bytes, const LoadOptions& options = {},
                     std::span<const std::byte> config = {});

  /// In alphabetical order.
  std::vector<std::string> signatures() const;
  Model model(const Cut& cut = {}) const;

  struct Impl;

 private:
  explicit Module(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace thaw
