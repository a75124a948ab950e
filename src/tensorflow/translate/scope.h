#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tensorflow/body.h"
#include "tensorflow/source.h"
#include "tensorflow/translate/symbol.h"
#include "tensorflow/translate/tracer.h"
#include "tensorflow/variables.h"
#include "thaw/custom_op.h"

namespace thaw::tf {

/// What all the scopes of one model share.
class Translation {
 public:
  Translation(const Source& source, const CustomOps& custom_ops)
      : source_(source), custom_ops_(custom_ops), saved_(source) {}

  const Source& source() const { return source_; }
  const CustomOps& custom_ops() const { return custom_ops_; }
  /// Cut, and with its control flow recovered.
  const Body& body_of(const FunctionRef& function);

  const Obstacle* add(Obstacle obstacle) { return &obstacles_.emplace_back(std::move(obstacle)); }
  /// One obstacle for all among the symbols, or null if there is none.
  const Obstacle* join(const Symbols& symbols);

  /// The one variable of this name.
  Variable& declare(const Variable& variable);
  const Tensor& saved_value(Variable& variable);
  /// The variables that have been seen written. A translation that adds to them has taken them for constants up to
  /// then, and must start again.
  const std::vector<Variable*>& written() const { return written_; }
  void note_written(Variable& variable);

  /// The functions that are being inlined, the outermost first. One that was recovered from Switch has no name.
  std::vector<std::string> calls;
  bool has_filled_tables = false;

 private:
  const Source& source_;
  const CustomOps& custom_ops_;
  SavedVariables saved_;
  std::map<std::string, Body> functions_;
  std::deque<Obstacle> obstacles_;
  std::map<std::string, Variable> variables_;
  std::vector<Variable*> written_;
};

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

  /// The written variables and their values. They enter and leave every region as hidden arguments and results.
  std::vector<std::pair<Variable*, Symbol>> state;
  std::optional<Tracer> tracer;

 private:
  struct Outcome;
  Outcome translate(const BodyNode& node, const Symbols& inputs);
  Outcome translate_and_trace(const BodyNode& node, const Symbols& inputs);

  Translation& translation_;
  Builder builder_;
};

}  // namespace thaw::tf
