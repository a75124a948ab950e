#include "runtime/binding.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "core/spending.h"
#include "graph/inference.h"
#include "graph/rewriter.h"
#include "runtime/generic_graph.h"
#include "runtime/lookalikes.h"

namespace thaw::runtime {
namespace {

bool have_same_sizes(const Type& a, const Type& b) {
  return a.dims == b.dims && a.elements == b.elements && (!a.list || *a.list == *b.list);
}

Tensor tensor_of(const Sizes& sizes, const SymbolValues& symbols) {
  const std::optional<Tensor> tensor = sizes.under(symbols);
  require(tensor.has_value(), "a size is too large");
  return *tensor;
}

}  // namespace

/// Carries the first numbers through the graph.
class Binding::Binder {
 public:
  Binder(Binding& binding, const SymbolValues& symbols) : binding_(binding), symbols_(symbols) {}

  void bind(const std::vector<Type>& inputs) {
    Graph& graph = binding_.graph_;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Value* input = graph.inputs()[i];
      if (input->type.dims == inputs[i].dims) continue;
      input->type = inputs[i];
      mark_readers(input);
    }
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      if (position->is<Sizes>()) {
        bind_sizes(graph, position);
      } else if (bind_regions(*position) || stale_.contains(&*position)) {
        refresh(graph, position);
      }
    }
    std::erase_if(binding_.derived_, [](const Derived& d) { return d.constant->is_erased(); });
    graph.collect_garbage();
  }

 private:
  void mark_readers(const Value* value) {
    for (const Use& use : value->uses()) stale_.insert(use.node);
  }

  Value* replace(Value* value, const Tensor& tensor, Graph& graph, Graph::Position position) {
    mark_readers(value);
    Value* constant = Rewriter(graph, position).constant(tensor);
    value->replace_with(constant);
    return constant;
  }

  /// Replaces a node whose inputs are constants by its results, and keeps a copy that can compute them again.
  void fold_away(Graph& graph, Graph::Position position, const std::vector<Tensor>& results) {
    Graph& folded = binding_.folded_;
    Values inputs;
    for (const Value* input : position->inputs()) {
      const auto source = sources_.find(input);
      inputs.push_back(source != sources_.end() ? source->second : folded.add_input("", input->type));
    }
    const Node& copy = folded.insert(folded.nodes().end(), position->op(), "", inputs, OutputTypes(results.size()));
    for (size_t i = 0; i < results.size(); ++i) {
      if (position->output(i)->uses().empty()) continue;
      sources_[replace(position->output(i), results[i], graph, position)] = copy.output(i);
      binding_.derived_.push_back({&graph, std::prev(position), copy.output(i)});
    }
    Graph::erase(*position);
  }

  void bind_sizes(Graph& graph, Graph::Position position) {
    fold_away(graph, position, {tensor_of(*position->as<Sizes>(), symbols_)});
  }

  /// Returns whether it has changed one.
  bool bind_regions(const Node& node) {
    bool changed = false;
    for (const auto& region : node.regions()) {
      for (auto inner = region->nodes().begin(); inner != region->nodes().end(); ++inner) {
        changed = bind_regions(*inner) || inner->is<Sizes>() || changed;
        if (inner->is<Sizes>()) bind_sizes(*region, inner);
      }
      if (changed) region->nodes().remove_if([](const Node& inner) { return inner.is_erased(); });
    }
    return changed;
  }

  void refresh(Graph& graph, Graph::Position position) {
    throw_if_stopped();
    Node& node = *position;
    OutputTypes types = infer_types(node.op(), node.operands());
    if (const auto results = fold(node.op(), node.inputs(), types)) return fold_away(graph, position, *results);
    binding_.varying_.push_back({&node});
    for (size_t i = 0; i < types.size(); ++i) {
      Value* output = node.output(i);
      if (types[i].is_constant() && !output->uses().empty()) {
        // It is known from the types of inputs that may now go unread, so it cannot be computed again.
        replace(output, types[i].value, graph, position);
        binding_.can_rebind_ = false;
      }
      if (have_same_sizes(types[i], output->type)) {
        binding_.steady_.insert(output);
      } else {
        mark_readers(output);
      }
      output->type = std::move(types[i]);
    }
  }

  Binding& binding_;
  const SymbolValues& symbols_;
  std::pmr::monotonic_buffer_resource memory_;
  /// The nodes of which an input has changed.
  std::pmr::unordered_set<const Node*> stale_{&memory_};
  /// For each derived constant, what stands for it among the folded nodes.
  std::pmr::unordered_map<const Value*, Value*> sources_{&memory_};
};

Binding::Binding(Graph& graph, const std::vector<Type>& inputs, const SymbolValues& symbols) : graph_(graph) {
  Binder(*this, symbols).bind(inputs);
}

bool Binding::rebind(const std::vector<Type>& inputs, const SymbolValues& symbols) {
  if (lookalikes_.empty()) find_lookalikes();
  if (!fold_again(symbols)) return false;
  for (size_t i = 0; i < inputs.size(); ++i) graph_.inputs()[i]->type = inputs[i];
  for (auto& [graph, constant, source] : derived_) {
    constant->output()->replace_with(Rewriter(*graph, constant).constant(source->type.value));
    constant = std::prev(graph->nodes().erase(constant));
  }
  for (const Node& node : folded_.nodes()) {
    for (size_t i = 0; i < node.output_count(); ++i) node.output(i)->type.value = {};  // They may be large.
  }
  for (size_t i = 0; i < varying_.size(); ++i) {
    if (!infer_again(i)) return false;
  }
  return true;
}

void Binding::find_lookalikes() {
  std::unordered_set<const Value*> unfit = steady_;
  for (const Derived& derived : derived_) unfit.insert(derived.constant->output());
  const auto is_unfit = [&](const Value* value) { return unfit.contains(value); };
  Lookalikes lookalikes;
  for (const auto& [node, is_static] : varying_) {
    const bool fits = std::ranges::none_of(node->inputs(), is_unfit) && std::ranges::none_of(node->outputs(), is_unfit);
    lookalikes_.push_back(fits ? lookalikes.find_or_add(*node, lookalikes_.size()) : std::nullopt);
  }
}

bool Binding::fold_again(const SymbolValues& symbols) {
  for (const Node& node : folded_.nodes()) {
    const auto* sizes = node.as<Sizes>();
    const std::optional<std::vector<Tensor>> results =
        sizes ? std::vector{tensor_of(*sizes, symbols)}
              : fold(node.op(), node.inputs(), infer_types(node.op(), node.operands()));
    if (!results) return false;
    for (size_t i = 0; i < results->size(); ++i) node.output(i)->type = Type::of((*results)[i]);
  }
  return true;
}

bool Binding::infer_again(size_t index) {
  VaryingNode& varying = varying_[index];
  Node& node = *varying.node;
  if (const std::optional<size_t> other = lookalikes_[index]) {
    varying.is_static = varying_[*other].is_static && copy_result_types(*varying_[*other].node, node);
    if (varying.is_static) return true;
  }
  throw_if_stopped();
  const Operands operands = node.operands();
  OutputTypes types = infer_types(node.op(), operands);
  if (fold(node.op(), node.inputs(), types)) return false;
  for (size_t i = 0; i < types.size(); ++i) {
    Value* output = node.output(i);
    if (types[i].is_constant() && !output->uses().empty()) return false;
    if (steady_.contains(output) && !have_same_sizes(types[i], output->type)) return false;
    output->type = std::move(types[i]);
  }
  varying.is_static = is_static(node, operands);
  return true;
}

}  // namespace thaw::runtime
