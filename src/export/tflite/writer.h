#pragma once

#include <deque>
#include <unordered_map>

#include "export/constants.h"
#include "export/target.h"
#include "export/tflite/schema_generated.h"
#include "ops/control.h"
#include "ops/int8.h"

namespace thaw::exporting::tflite {

/// Tensors, by their place in the subgraph.
using Indices = std::vector<int32_t>;

using schema::Builtin;

/// Any of the schema's tables of options, or none.
struct OptionTable {
  OptionTable() = default;
  template <std::derived_from<flatbuffers::NativeTable> Table>
  OptionTable(Table table) {
    options.Set(std::move(table));
  }

  schema::OptionsUnion options;
};

schema::TensorType code_of(DType dtype);
inline int32_t narrow(int64_t value) { return static_cast<int32_t>(value); }
inline Type index_vector(int64_t size) { return {DType::Int32, Dims{size}}; }

/// A tensor's levels stand for (level - zero_point) * scale, with one scale or one for each position along the axis.
struct Scales {
  std::vector<float> scales;
  int64_t zero_point = 0;
  int64_t axis = 0;
};

struct TensorEntry {
  std::string name;
  DType dtype = DType::Float32;
  Shape shape;
  std::uint32_t buffer = 0;
  /// Empty where it is not quantized.
  Scales quantization;
  bool is_variable = false;
  /// For an input, as least_sizes.h gives them.
  Ints least_sizes;
};

struct Operator {
  Builtin code = Builtin::Add;
  Indices inputs;
  Indices outputs;
  OptionTable options;
};

struct Subgraph {
  std::vector<TensorEntry> tensors;
  Indices inputs;
  Indices outputs;
  std::vector<Operator> operators;
};

struct File {
  Names names;
  std::deque<Subgraph> subgraphs;
  /// Buffer 0 is empty, and stands for all tensors that are computed.
  std::vector<Tensor> buffers{Tensor()};
  Constants<std::uint32_t> places;
};

/// The flatbuffer, with one signature that gives subgraph 0's inputs and outputs the names of their tensors.
Bytes serialize(const File& file);

/// Writes one subgraph. Emitters use it to write its current node.
class GraphWriter {
 public:
  enum class Role : std::uint8_t { Main, MainWithInt8Ends, Branch, Loop };
  /// Returns the subgraph's number.
  static int32_t write_subgraph(File& file, const Graph& graph, Role role);

  const Node& node() const { return *node_; }
  const Type& type(size_t input) const { return node_->input(input)->type; }
  const Type& result() const { return node_->output()->type; }

  /// Whether the node becomes an operator on int8. Its float32 inputs and results then stand for their levels.
  bool is_integer() const { return !levels_.empty(); }

  int32_t in(size_t input);
  Indices all(size_t first = 0);
  /// An input that holds sizes or positions, as int32.
  int32_t narrowed(size_t input);
  /// An input's shape, as int32.
  int32_t shape_of(size_t input) { return add_shape(in(input), type(input).rank()); }
  int32_t constant(const Tensor& tensor);
  int32_t quantized_constant(const Tensor& levels, Scales scales);
  /// The tensor that holds this value. That of a DequantizeLinear is written only once it is asked for.
  int32_t index_of(const Value* value);
  int32_t ints(const Ints& numbers) { return narrowed_constant(vector_tensor(numbers)); }
  int32_t region(size_t index) {
    return write_subgraph(file_, node_->region(index), node_->is<ops::If>() ? Role::Branch : Role::Loop);
  }

  /// Makes a tensor one that keeps its memory and its content between runs.
  int32_t as_variable(int32_t index) {
    subgraph_.tensors[index].is_variable = true;
    return index;
  }

  /// Adds an operator on the way to the result.
  int32_t add(Builtin code, const Indices& inputs, const Type& type, const OptionTable& options = {});
  /// Adds the operator that gives the result, or all the results.
  void write(Builtin code, const Indices& inputs, const OptionTable& options = {});

 private:
  explicit GraphWriter(File& file) : file_(file), subgraph_(file.subgraphs.emplace_back()) {}
  void add_inputs(const Graph& graph, Role role);
  void check_least_sizes(const Graph& graph);
  void add_outputs(const Graph& graph, Role role);
  /// TFLite checks the shapes in both branches of an IF, as far as it can tell them before the run. So one that is
  /// not taken could fail, unless the shapes of its arguments are hidden.
  int32_t copy(int32_t index, const Type& type, bool hides_shape);
  int32_t add_shape(int32_t index, int64_t rank);
  /// Refuses a number that int32 cannot hold.
  int32_t narrowed_constant(const Tensor& tensor);
  int32_t add_tensor(const Type& type, std::uint32_t buffer = 0);
  int32_t add_buffer(const Tensor& tensor);
  /// For the result of a QuantizeLinear. TFLite's levels are int8, and so 128 lower.
  int32_t add_levels(const Type& type, const ops::Quantization& quantization);

  File& file_;
  Subgraph& subgraph_;
  const Node* node_ = nullptr;
  /// For an integer node, the QuantizeLinear that reads each result.
  std::vector<const Node*> levels_;
  std::unordered_map<const Value*, int32_t> indices_;
  Constants<int32_t> constants_;
};

const Emitters<GraphWriter>& emitters();
bool takes(const Node& node);
int64_t most_axes(const Node& node);
bool fails_when_empty(const Node& node);

}  // namespace thaw::exporting::tflite
