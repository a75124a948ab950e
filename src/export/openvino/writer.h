#pragma once

#include <pugixml.hpp>
#include <unordered_map>

#include "export/constants.h"
#include "export/target.h"

namespace thaw::exporting::openvino {

/// An output of a layer.
struct Port {
  int layer = 0;
  int id = 0;
  pugi::xml_node element;
};
using Ports = std::vector<Port>;

struct Attribute {
  Attribute(const char* name, std::string value) : name(name), value(std::move(value)) {}
  Attribute(const char* name, const char* value) : name(name), value(value) {}
  Attribute(const char* name, const Ints& values) : name(name), value(join(values, ",")) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Attribute(const char* name, T number) : name(name), value(text("{}", number)) {}

  const char* name;
  std::string value;
};
using Attributes = std::vector<Attribute>;

/// A layer's type, and the opset that defines it.
struct Kind {
  const char* type = nullptr;
  int opset = 1;
};

/// "f32"
const char* name_of(DType dtype);

struct File {
  Names names;
  Bytes weights;
  Constants<size_t> offsets;
};

/// Writes the layers and edges of one network or body. Emitters use it to write its current node.
class GraphWriter {
 public:
  GraphWriter(File& file, pugi::xml_node parent)
      : file_(file), layers_(parent.append_child("layers")), edges_(parent.append_child("edges")) {}

  Port add_parameter(const Type& type);
  /// A parameter of the network itself, which is this graph.
  Port add_input(const Type& type, const std::string& name, const Graph& graph);
  /// Returns the layer's id.
  int add_result(const Port& port);
  /// Writes the nodes of a graph that reads `arguments`, and returns its results.
  Ports write_graph(const Graph& graph, const Ports& arguments);

  const Node& node() const { return *node_; }
  const Type& type(size_t input) const { return node_->input(input)->type; }
  const Type& result() const { return node_->output()->type; }

  Port in(size_t input) { return port_of(node_->input(input)); }
  Ports all(size_t first = 0);
  /// An input as a vector.
  Port flat(size_t input);
  Port constant(const Tensor& tensor);
  Port ints(const Ints& numbers) { return constant(vector_tensor(numbers)); }
  Port integer(int64_t number) { return constant(scalar_tensor(number)); }

  /// Adds a layer on the way to the result. The reader works out the shapes that are not written.
  Port add(Kind kind, const Ports& inputs, const Attributes& attributes = {}) {
    return add_many(kind, inputs, attributes, {result().without_shape()})[0];
  }
  Ports add_many(Kind kind, const Ports& inputs, const Attributes& attributes, const OutputTypes& outputs);
  /// Adds the layer that gives the result, or all the results.
  Ports write(Kind kind, const Ports& inputs, const Attributes& attributes = {});
  void bind(size_t output, const Port& port) { ports_[node_->output(output)] = port; }

  Port shape_of(const Port& port);
  /// x, of this rank, in a shape of the result's rank.
  Port broadcast(Port x, int64_t from_rank, const Port& shape);

  void write_if();
  void write_while();

 private:
  Port port_of(const Value* value) { return value->constant() ? constant(*value->constant()) : ports_.at(value); }
  /// Binds a result of an If or a Loop.
  void bind_from_body(size_t output, const Port& port);

  File& file_;
  pugi::xml_node layers_;
  pugi::xml_node edges_;
  int layer_count_ = 0;
  const Node* node_ = nullptr;
  std::unordered_map<const Value*, Port> ports_;
  Constants<Port> constants_;
};

const Emitters<GraphWriter>& emitters();
bool takes(const Node& node);
bool fails_when_empty(const Node& node);

}  // namespace thaw::exporting::openvino
