#pragma once

// What a front end gives the rest of thaw: an opened file, from which any cut can be had as a graph.

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/trace.h"
#include "frontends/weight_pool.h"
#include "graph/graph.h"
#include "thaw/model.h"

namespace thaw::frontends {

/// Where a model is: at a path, or else in memory that is not needed once the model is open.
struct ModelData {
  std::filesystem::path path;
  std::string_view bytes;
  /// What LoadOptions::config would name.
  std::string_view config;
};

/// Tensor names by key.
struct Signature {
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  /// As a SignatureDef message, which a server's clients ask for.
  std::string definition;
};

/// What a file says of itself.
struct Description {
  std::string format;
  bool is_text = false;
  /// Empty, and zero, where the file does not state them.
  std::string tensorflow_version;
  int graph_version = 0;
  std::map<std::string, Signature> signatures;
  /// How many nodes it has of each op type.
  std::map<std::string, int64_t> op_counts;
  /// Empty unless it is a file of Keras, whose nodes are layers.
  std::string keras_version;
};

struct ImportRequest {
  /// The cut, the custom ops and the limits.
  const LoadOptions& options;
  std::vector<std::string> targets;
  /// Variables that other cuts have written. They are state wherever they are read.
  std::set<std::string> changed_variables;
  /// Present for a cut of a Module. Each weight should pass through it as soon as it is read.
  WeightPool* weights = nullptr;
  /// To be filled, even if the cut is refused.
  Trace* trace = nullptr;
};

struct ImportedInput {
  /// As the user spelled it.
  std::string name;
  /// Every spelling under which it may be fed.
  std::vector<std::string> spellings;
};

/// Variables go by names that are the same in every cut of a file.
struct ImportedVariables {
  /// Those whose values the graph takes after its inputs, and their loaded values. One may have none.
  std::vector<std::string> read;
  std::vector<Tensor> initial;
  /// Those whose next values it gives after its outputs.
  std::vector<std::string> written;
  /// Those whose loaded values it holds as constants.
  std::vector<std::string> constant;
};

struct Imported {
  std::unique_ptr<Graph> graph;
  /// An input that the graph does not read is dropped later.
  std::vector<ImportedInput> inputs;
  std::vector<std::string> outputs;
  ImportedVariables variables;
};

/// The refusal of a cut, in which something stands between the inputs and the outputs.
struct Untranslatable : Error {
  Untranslatable(ErrorKind kind, const std::string& message, std::map<std::string, int64_t> unsupported = {})
      : Error(kind, message), unsupported(std::move(unsupported)) {}

  /// How many nodes of each unsupported op the outputs need.
  std::map<std::string, int64_t> unsupported;
};

/// An opened file, for one caller at a time. Its errors do not name the file.
class Importer {
 public:
  virtual ~Importer() = default;

  virtual Description describe() const = 0;
  /// The outputs of the cut that the options name. Refuses a name that does not exist, or a choice that they leave
  /// open.
  virtual std::vector<std::string> output_names(const LoadOptions& options) const = 0;
  /// Whether the name is that of a node with no output, which can be run as a target and not fetched.
  virtual bool is_target_only(const std::string& /*name*/) const { return false; }
  /// Translates what the outputs need. Refuses, in one message, all that stands in the way.
  virtual Imported import(const ImportRequest& request) = 0;
};

}  // namespace thaw::frontends
