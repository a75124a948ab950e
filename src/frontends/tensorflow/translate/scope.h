#pragma once

#include <optional>
#include <vector>

#include "frontends/tensorflow/translate/tracer.h"
#include "frontends/tensorflow/translate/translation.h"

namespace thaw::tf {

/// Translates bodies into one graph or region.
class Scope {
 public:
  Scope(Translation& translation, Graph& graph) : translation_(translation), builder_(graph) {}

  Translation& translation() const { return translation_; }
  Builder& builder() { return builder_; }

  /// Inlines a body that has no Switch or Merge, and gives its results.
  Bindings translate(const Body& body, const Bindings& arguments);

  Binding read(Variable& variable);
  void write(Variable& variable, Binding value);
  /// The binding itself, or the value of the variable that it is.
  Binding resolve(Binding binding) { return binding.variable ? read(*binding.variable) : binding; }

  /// The values of the written variables, in their order. They enter and leave every region as hidden arguments and
  /// results.
  Bindings state;
  /// False once a further variable has been seen written: see Translation::written.
  bool knows_all_state() const { return state.size() == translation_.written().size(); }
  /// The outermost scope has a place here for each fetch, and fills those that lie inside functions.
  std::vector<std::optional<Binding>> fetched;
  std::optional<Tracer> tracer;

 private:
  struct Outcome;
  Outcome translate(const BodyNode& node, const Bindings& inputs);
  Outcome translate_and_trace(const BodyNode& node, const Bindings& inputs);
  Binding output_of(const BodyNode& node, const Outcome& outcome, size_t port);
  void feed_and_fetch(const BodyNode& node, const InnerCuts::Ports& ports, Outcome& outcome);

  Translation& translation_;
  Builder builder_;
};

}  // namespace thaw::tf
