#include "runtime/specializer.h"

#include "runtime/equivalence.h"
#include "runtime/generic_graph.h"

namespace thaw::runtime {
namespace {

/// Whether a symbol stands for 0 or 1. Patterns fire for those that do for no other size, and may round differently.
bool is_degenerate(const std::vector<Type>& generic, const std::vector<Type>& actual) {
  for (size_t i = 0; i < generic.size(); ++i) {
    for (int64_t axis = 0; axis < generic[i].rank(); ++axis) {
      if (!generic[i].dim(axis).is_number() && actual[i].dim(axis).number() <= 1) return true;
    }
  }
  return false;
}

/// An error in work on a generic graph is dropped: the graph from scratch takes the inputs, or refuses them in terms of
/// the model's own nodes.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return false;
  }
}

}  // namespace

Specialization Specializer::specialize(const std::vector<Type>& inputs) {
  if (Specialization cheap = generic_is_as_good_ ? bind(*generic_, inputs) : Specialization(); cheap.graph) {
    // Choices that were made for these numbers may be wrong for others.
    if (backend_.lower(*cheap.graph) || !generic_is_lowered_) cheap.binding.reset();
    return cheap;
  }
  std::unique_ptr<Graph> graph = copy_for(inputs);
  simplify_(*graph);
  backend_.fuse(*graph);

  if (!match(seen_, inputs)) generalize(inputs);
  const bool is_on_trial = generic_ && !generic_is_as_good_;
  if (const Specialization rival = is_on_trial ? bind(*generic_, inputs) : Specialization(); rival.graph)
    generic_is_as_good_ = can_stand_in(*rival.graph, *graph);
  backend_.lower(*graph);
  if (is_on_trial && generic_is_as_good_ && backend_.may_lower_again()) try_lowering_generic(inputs, *graph);
  return {std::move(graph)};
}

std::optional<SymbolValues> Specializer::symbols_for(const std::vector<Type>& inputs) {
  std::optional<SymbolValues> symbols = generic_ ? match(seen_, inputs) : std::nullopt;
  if (!symbols || is_degenerate(seen_, inputs) || !succeeds([&] { premises_.check(*symbols); })) return std::nullopt;
  return symbols;
}

bool Specializer::resize(Specialization& old, const std::vector<Type>& inputs, const SymbolValues& symbols) const {
  bool is_rebound = false;
  return succeeds([&] { is_rebound = old.binding->rebind(inputs, symbols); }) && is_rebound &&
         !backend_.lower(*old.graph);
}

std::unique_ptr<Graph> Specializer::copy_for(const std::vector<Type>& inputs) const {
  std::unique_ptr<Graph> graph = graph_.clone();
  for (size_t i = 0; i < inputs.size(); ++i) graph->inputs()[i]->type = inputs[i];
  return graph;
}

Specialization Specializer::bind(const Graph& generic, const std::vector<Type>& inputs) {
  const std::optional<SymbolValues> symbols = symbols_for(inputs);
  if (!symbols) return {};
  Specialization bound{.generation = generation_};
  const auto bind_copy = [&] {
    bound.graph = generic.clone();
    bound.binding = std::make_unique<Binding>(*bound.graph, inputs, *symbols);
  };
  if (!succeeds(bind_copy)) return {};
  if (!bound.binding->can_rebind()) bound.binding.reset();
  return bound;
}

void Specializer::generalize(const std::vector<Type>& inputs) {
  generic_.reset();
  ++generation_;
  generic_is_as_good_ = generic_is_lowered_ = false;
  const std::optional<std::vector<Type>> wider = generalized(seen_, inputs);
  seen_ = wider.value_or(inputs);
  if (!wider) return;
  const SymbolValues example = match(seen_, inputs).value();
  std::unique_ptr<Graph> graph = copy_for(seen_);
  premises_ = Premises(seen_);
  const auto optimize = [&] {
    collapse_shape_arithmetic(*graph, example, premises_);
    simplify_(*graph);
    collapse_shape_arithmetic(*graph, example, premises_);
    backend_.fuse(*graph);
    collapse_shape_arithmetic(*graph, example, premises_);
  };
  if (succeeds(optimize)) generic_ = std::move(graph);
}

void Specializer::try_lowering_generic(const std::vector<Type>& inputs, const Graph& from_scratch) {
  std::unique_ptr<Graph> lowered = generic_->clone();
  if (!succeeds([&] { backend_.lower(*lowered); })) return;
  const Specialization rival = bind(*lowered, inputs);
  generic_is_lowered_ = rival.binding && !backend_.lower(*rival.graph) && can_stand_in(*rival.graph, from_scratch);
  if (generic_is_lowered_) generic_ = std::move(lowered);
}

}  // namespace thaw::runtime
