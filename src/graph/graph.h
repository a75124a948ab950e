#pragma once

#include <list>
#include <memory>
#include <string>
#include <vector>

#include "graph/op.h"

namespace thaw {

class Graph;
class Node;

/// A tensor that is known when the model is loaded.
struct Constant {
  static constexpr std::string_view kName = "Constant";
  Tensor value;

  OutputTypes infer(const Operands&) const { return {Type::of(value)}; }
  bool operator==(const Constant& other) const { return identical(value, other.value); }
};

/// A place where a value is read.
struct Use {
  Node* node = nullptr;
  size_t input = 0;
};

/// One output of a node. It is written once.
class Value {
 public:
  Type type;

  Node& producer() const { return *producer_; }
  /// Which output of its producer this is.
  size_t index() const;
  /// Being an output of the graph counts as a use.
  const std::vector<Use>& uses() const { return uses_; }
  bool has_one_reader() const { return uses_.size() == 1; }

  DType dtype() const { return type.dtype; }
  /// The content, where it is constant.
  const Tensor* constant() const { return type.is_constant() ? &type.value : nullptr; }
  /// The producer's op, if it is a T.
  template <class T>
  const T* made_by() const;

  /// Makes every reader read `other` instead.
  void replace_with(Value* other);

 private:
  friend class Node;
  Node* producer_ = nullptr;
  std::vector<Use> uses_;
};

using Values = std::vector<Value*>;
/// The bodies of If and While. A region reads nothing but its own inputs.
using Regions = std::vector<std::unique_ptr<Graph>>;

/// The node or layer of the user's file that a node comes from.
struct Provenance {
  Provenance(std::string name = {}, std::string op = {}) : name(std::move(name)), op(std::move(op)) {}
  Provenance(const char* name) : name(name) {}

  std::string name;
  /// In the file's words. It may be empty.
  std::string op;
};

class Node {
 public:
  Node(Op op, Provenance provenance, const Values& inputs, OutputTypes types, Regions regions = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  const Op& op() const { return op_; }
  template <class T>
  const T* as() const {
    return op_.as<T>();
  }
  template <class... T>
  bool is() const {
    return op_.is<T...>();
  }
  const Provenance& provenance() const { return provenance_; }
  const std::string& name() const { return provenance_.name; }

  const Values& inputs() const { return inputs_; }
  Value* input(size_t index) const { return inputs_[index]; }
  void set_input(size_t index, Value* value);
  void set_inputs(const Values& values);

  size_t output_count() const { return outputs_.size(); }
  Value* output(size_t index = 0) const { return &outputs_[index]; }
  Values outputs() const;

  const Regions& regions() const { return regions_; }
  Graph& region(size_t index) const { return *regions_[index]; }
  /// For a node that is about to be replaced.
  Regions take_regions() { return std::move(regions_); }

  /// What the shape rule sees.
  Operands operands() const;
  /// Whether it must run even when nothing reads it.
  bool has_effect() const;
  bool is_read() const;
  bool is_erased() const { return erased_; }

 private:
  friend class Graph;
  friend class Value;
  void link(size_t index);
  void unlink(size_t index);

  Op op_;
  Provenance provenance_;
  Values inputs_;
  std::vector<size_t> use_positions_;  // Where each input lists this node, so that unlinking takes constant time.
  mutable std::vector<Value> outputs_;
  Regions regions_;
  bool erased_ = false;
  bool is_input_ = false;
};

template <class T>
const T* Value::made_by() const {
  return producer_->as<T>();
}

/// Nodes in an order in which each comes after those that it reads.
class Graph {
 public:
  using Position = std::list<Node>::iterator;

  Graph();

  Value* add_input(std::string name, Type type);
  /// Drops the inputs at which `unwanted` is true. Nothing may read them.
  void remove_inputs(const std::vector<bool>& unwanted);
  const Values& inputs() const { return inputs_; }

  const Values& outputs() const { return results_->inputs(); }
  void set_outputs(const Values& values) { results_->set_inputs(values); }

  /// Constants are nodes; inputs are not listed. While a rewrite is under way it also holds erased nodes.
  const std::list<Node>& nodes() const { return nodes_; }
  std::list<Node>& nodes() { return nodes_; }

  /// Adds a node as it is. A Builder also infers its types and folds it.
  Node& insert(Position before, Op op, Provenance provenance, const Values& inputs, OutputTypes types,
               Regions regions = {});
  /// Copies the nodes of `other` here, reading `arguments` for its inputs. Returns what became of its outputs.
  Values insert_copy(Position before, const Graph& other, const Values& arguments);
  std::unique_ptr<Graph> clone() const;

  /// Erases a node that nothing reads, and then all that only it needed. They stay listed until collect_garbage().
  static void erase(Node& node);
  /// Removes the nodes that are erased or not needed.
  void collect_garbage();

 private:
  std::list<Node> input_nodes_;
  Values inputs_;
  std::list<Node> nodes_;
  std::unique_ptr<Node> results_;
};

}  // namespace thaw
