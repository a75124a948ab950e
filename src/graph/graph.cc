#include "graph/graph.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

namespace thaw {
namespace {

/// Stands at the inputs and outputs of a graph, and in erased nodes.
struct Boundary {
  static constexpr std::string_view kName = "Boundary";
  static OutputTypes infer(const Operands&) { return {}; }
};

const Op& boundary() {
  static const Op op = Boundary{};
  return op;
}

}  // namespace

size_t Value::index() const { return this - producer_->output(0); }

void Value::replace_with(Value* other) {
  if (other == this) return;
  while (!uses_.empty()) uses_.back().node->set_input(uses_.back().input, other);
}

Node::Node(Op op, Provenance provenance, const Values& inputs, OutputTypes types, Regions regions)
    : op_(std::move(op)), provenance_(std::move(provenance)), outputs_(types.size()), regions_(std::move(regions)) {
  set_inputs(inputs);
  for (size_t i = 0; i < types.size(); ++i) {
    outputs_[i].producer_ = this;
    outputs_[i].type = std::move(types[i]);
  }
}

Node::~Node() = default;

void Node::link(size_t index) {
  std::vector<Use>& uses = inputs_[index]->uses_;
  use_positions_[index] = uses.size();
  uses.push_back({this, index});
}

void Node::unlink(size_t index) {
  std::vector<Use>& uses = inputs_[index]->uses_;
  const Use last = uses.back();
  uses[use_positions_[index]] = last;
  last.node->use_positions_[last.input] = use_positions_[index];
  uses.pop_back();
}

void Node::set_input(size_t index, Value* value) {
  unlink(index);
  inputs_[index] = value;
  link(index);
}

void Node::set_inputs(const Values& values) {
  for (size_t i = 0; i < inputs_.size(); ++i) unlink(i);
  inputs_ = values;
  use_positions_.resize(values.size());
  for (size_t i = 0; i < inputs_.size(); ++i) link(i);
}

Values Node::outputs() const {
  Values values;
  for (Value& value : outputs_) values.push_back(&value);
  return values;
}

Operands Node::operands() const {
  std::vector<const Type*> types;
  types.reserve(inputs_.size());
  for (const Value* input : inputs_) types.push_back(&input->type);
  return Operands(std::move(types), regions_);
}

bool Node::has_effect() const {
  return op_.purity() == Purity::Effect || std::ranges::any_of(regions_, [](const auto& region) {
           return std::ranges::any_of(region->nodes(), &Node::has_effect);
         });
}

bool Node::is_read() const {
  return std::ranges::any_of(outputs_, [](const Value& value) { return !value.uses().empty(); });
}

Graph::Graph() : results_(std::make_unique<Node>(boundary(), "", Values{}, OutputTypes{})) {}

Value* Graph::add_input(std::string name, Type type) {
  Node& node = input_nodes_.emplace_back(boundary(), std::move(name), Values{}, OutputTypes{std::move(type)});
  node.is_input_ = true;
  return inputs_.emplace_back(node.output());
}

void Graph::remove_inputs(const std::vector<bool>& unwanted) {
  size_t index = 0;
  input_nodes_.remove_if([&](const Node&) { return unwanted[index++]; });
  inputs_.clear();
  for (const Node& node : input_nodes_) inputs_.push_back(node.output());
}

Node& Graph::insert(Position before, Op op, Provenance provenance, const Values& inputs, OutputTypes types,
                    Regions regions) {
  return *nodes_.emplace(before, std::move(op), std::move(provenance), inputs, std::move(types), std::move(regions));
}

Values Graph::insert_copy(Position before, const Graph& other, const Values& arguments) {
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<const Value*, Value*> copies(other.nodes_.size(), &memory);
  const auto copies_of = [&](Values values) {
    for (Value*& value : values) value = copies.at(value);
    return values;
  };
  for (size_t i = 0; i < other.inputs_.size(); ++i) copies[other.inputs_[i]] = arguments[i];
  for (const Node& node : other.nodes_) {
    if (node.erased_) continue;
    OutputTypes types;
    types.reserve(node.output_count());
    for (const Value& output : node.outputs_) types.push_back(output.type);
    Regions regions;
    for (const auto& region : node.regions_) regions.push_back(region->clone());
    const Node& copy =
        insert(before, node.op_, node.provenance_, copies_of(node.inputs_), std::move(types), std::move(regions));
    for (size_t i = 0; i < node.output_count(); ++i) copies[node.output(i)] = copy.output(i);
  }
  return copies_of(other.outputs());
}

std::unique_ptr<Graph> Graph::clone() const {
  auto copy = std::make_unique<Graph>();
  for (const Value* input : inputs_) copy->add_input(input->producer().name(), input->type);
  copy->set_outputs(copy->insert_copy(copy->nodes_.end(), *this, copy->inputs_));
  return copy;
}

void Graph::erase(Node& node) {
  std::vector<Node*> pending{&node};
  while (!pending.empty()) {
    Node& dead = *pending.back();
    pending.pop_back();
    if (dead.erased_) continue;
    const Values inputs = dead.inputs_;
    dead.set_inputs({});
    dead.erased_ = true;
    // Weights are let go at once, so that folding a network does not hold two copies of it.
    dead.op_ = boundary();
    dead.regions_.clear();
    for (Value& output : dead.outputs_) output.type.value = {};
    for (const Value* input : inputs) {
      Node& producer = input->producer();
      if (!producer.is_input_ && !producer.is_read() && !producer.has_effect()) pending.push_back(&producer);
    }
  }
}

void Graph::collect_garbage() {
  for (Node& node : nodes_) {
    if (!node.erased_ && !node.is_read() && !node.has_effect()) erase(node);
  }
  nodes_.remove_if([](const Node& node) { return node.erased_; });
}

}  // namespace thaw
