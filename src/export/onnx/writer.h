#pragma once

#include <unordered_map>
#include <variant>

#include "export/constants.h"
#include "export/target.h"

namespace thaw::exporting::onnx {

namespace proto {
class Graph;
class Model;
}  // namespace proto

using Strings = std::vector<std::string>;

/// A graph is moved into the node that gets it.
struct Attribute {
  std::string_view name;
  std::variant<int64_t, float, std::string, Ints, Strings, proto::Graph*> value;
};
using Attributes = std::vector<Attribute>;

/// A proto::DataType.
int64_t code_of(DType dtype);

struct Initializer {
  std::string name;
  Tensor tensor;
};

/// The files of a model whose graph is `graph` with these initializers. They share their memory.
Files serialize(const proto::Model& model, const proto::Graph& graph, const std::vector<Initializer>& initializers,
                const Options& options);

/// What all graphs of a file share. Constants belong to the outermost, where every other can read them.
struct File {
  Names names;
  std::vector<Initializer> initializers;
  Constants<std::string> constants;
  bool has_ml_ops = false;
  /// The names that the program's outputs must get.
  std::unordered_map<const Value*, std::string> wanted;
};

/// Writes one ONNX graph. Emitters use it to write its current node.
class GraphWriter {
 public:
  GraphWriter(File& file, proto::Graph& graph) : file_(file), graph_(graph) {}

  /// Writes the nodes of a graph that reads `arguments`, and returns the names of its results.
  Strings write_graph(const Graph& graph, const Strings& arguments);
  /// Names the graph, and gives `results` the names `outputs`.
  void finish(const std::string& name, const Strings& results, const Strings& outputs);

  const Node& node() const { return *node_; }
  const Type& type(size_t input) const { return node_->input(input)->type; }
  const Type& result() const { return node_->output()->type; }

  std::string in(size_t input) { return name_of(node_->input(input)); }
  Strings all(size_t first = 0);
  /// An input as a tensor of this dtype, flattened into a vector on request.
  std::string in_as(size_t input, DType dtype, bool flat = false);
  std::string sizes(size_t input) { return in_as(input, DType::Int64, true); }
  std::string constant(const Tensor& tensor);
  std::string ints(const Ints& numbers) { return constant(vector_tensor(numbers)); }
  std::string scalar(double number) { return constant(converted(scalar_tensor(number), type(0).dtype)); }

  /// Adds an ONNX node on the way to the result.
  std::string add(std::string_view op, const Strings& inputs, const Attributes& attributes = {}) {
    return add_many(op, inputs, attributes, 1)[0];
  }
  Strings add_many(std::string_view op, const Strings& inputs, const Attributes& attributes, size_t count);
  /// Adds the ONNX node that gives the result, or all the results.
  void write(std::string_view op, const Strings& inputs, const Attributes& attributes = {});
  /// The same, with a Cast after it unless the result is int64.
  void write_index(std::string_view op, const Strings& inputs, const Attributes& attributes = {});
  void bind(size_t output, const std::string& name) { names_[node_->output(output)] = name; }

  /// Like `write`, for an op of the domain ai.onnx.ml.
  void write_ml(std::string_view op, const Strings& inputs, const Attributes& attributes);
  void write_if();
  void write_while();

 private:
  std::string name_of(const Value* value);
  std::string fresh() { return file_.names.fresh(node_ ? node_->name() : ""); }
  void put(std::string_view op, const Strings& inputs, const Attributes& attributes, const Strings& outputs);
  void finish_region(const Strings& results, const std::vector<Type>& types);

  File& file_;
  proto::Graph& graph_;
  const Node* node_ = nullptr;
  std::unordered_map<const Value*, std::string> names_;
};

const Emitters<GraphWriter>& emitters();
bool takes(const Node& node);

}  // namespace thaw::exporting::onnx
