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
  Symbols translate(const Body& body, const Symbols& arguments);

  Symbol read(Variable& variable);
  void write(Variable& variable, Symbol value);
  /// The symbol itself, or the value of the variable that it is.
  Symbol resolve(Symbol symbol) { return symbol.variable ? read(*symbol.variable) : symbol; }

  /// The values of the written variables, in their order. They enter and leave every region as hidden arguments and
  /// results.
  Symbols state;
  /// False once a further variable has been seen written: see Translation::written.
  bool knows_all_state() const { return state.size() == translation_.written().size(); }
  /// The outermost scope has a place here for each fetch, and fills those that lie inside functions.
  std::vector<std::optional<Symbol>> fetched;
  std::optional<Tracer> tracer;

 private:
  struct Outcome;
  Outcome translate(const BodyNode& node, const Symbols& inputs);
  Outcome translate_and_trace(const BodyNode& node, const Symbols& inputs);
  Symbol output_of(const BodyNode& node, const Outcome& outcome, size_t port);
  void feed_and_fetch(const BodyNode& node, const InnerCuts::Ports& ports, Outcome& outcome);

  Translation& translation_;
  Builder builder_;
};

}  // namespace thaw::tf
