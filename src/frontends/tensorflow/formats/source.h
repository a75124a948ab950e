#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/importer.h"
#include "frontends/tensorflow/formats/attrs.h"

// A model as its file holds it: nothing here is checked yet.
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
  /// TensorFlow runs it with XLA.
  bool is_compiled = false;
};

using frontends::Signature;

/// An output argument of an op, as a meta graph declares it. It stands for `count_attribute` outputs, or else for as
/// many as it has types.
struct DeclaredOutput {
  std::string name;
  /// Where this is empty or the node lacks it, the type is `type`.
  std::string type_attribute;
  DataType type{1};
  std::string count_attribute;
};

/// A saved tensor, or a box within one. A size of -1 reaches to the end.
struct CheckpointEntry {
  std::string key;
  Ints starts;
  Ints sizes;
};

/// The Python objects that a TensorFlow 2 SavedModel was made from. The first is the root.
struct ObjectGraph {
  struct Object {
    std::map<std::string, int> children;
    /// False for an object that may stand for several tensors.
    bool is_one_tensor = true;
  };
  std::vector<Object> objects;
  /// For a function, the objects that it takes as its last arguments.
  std::map<std::string, std::vector<int>> captures;
};

/// What a meta graph tells TensorFlow's loader. Each part may be empty.
struct LoadInfo {
  /// The node that loads the variables, and the tensor that takes the checkpoint's prefix.
  std::string restore_op;
  std::string prefix_tensor;
  /// The node that runs next.
  std::string init_op;
  /// Those of the local variables and the tables, which run where there is no init op.
  std::vector<std::string> initializers;
  /// The variables that are parts of a larger one, by node.
  std::map<std::string, CheckpointEntry> partitions;
  ObjectGraph object_graph;
  /// The names of the asset files, by the tensor that takes each one's path.
  std::map<std::string, std::string> asset_names;
};

/// Where the files lie that a model may read.
struct Assets {
  /// Absolute, and with no link in it but perhaps its last part. Empty where there is none.
  std::filesystem::path folder;
  /// The user chose it, so a path of the machine that wrote the model means the file of that name in it.
  bool is_chosen = false;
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
  /// The outputs of the ops that the file or the user declares, by op type.
  std::map<std::string, std::vector<DeclaredOutput>> declared_ops;
  LoadInfo load_info;
  /// The prefix of the checkpoint that holds the variables.
  std::filesystem::path checkpoint;
  Assets assets;
  /// OpenCV's dialect, whose nodes have attributes that TensorFlow lacks.
  bool is_opencv = false;
};

}  // namespace thaw::tf
