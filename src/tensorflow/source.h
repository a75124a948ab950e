#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tensorflow/attrs.h"

// A model as its file spells it: nothing here is checked yet.
namespace thaw::tf {

struct SourceNode {
  std::string name;
  std::string op;
  /// "node", "node:1" or "^node". In a function, "argument" or "node:output:0".
  std::vector<std::string> inputs;
  std::shared_ptr<const Attrs> attrs = std::make_shared<Attrs>();
};

struct SourceFunction {
  std::vector<std::string> arguments;
  std::vector<SourceNode> nodes;
  std::vector<std::string> results;
  std::vector<std::string> result_names;
  std::vector<DataType> result_types;
  /// Nodes that run even if no result needs them.
  std::vector<std::string> required;
};

/// Tensor names by key.
struct Signature {
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
};

struct Source {
  /// "GraphDef", "MetaGraphDef" or "SavedModel".
  std::string format;
  bool is_text = false;
  /// Such as "1.14.0". Only meta graphs state it.
  std::string tensorflow_version;
  std::vector<SourceNode> nodes;
  std::map<std::string, SourceFunction> library;
  /// The GraphDef version of the TensorFlow that wrote it.
  int producer = 0;
  std::map<std::string, Signature> signatures;
  /// The node that loads the variables, and the prefix of the checkpoint that lies beside the file.
  std::string restore_node;
  std::filesystem::path checkpoint;
};

}  // namespace thaw::tf
