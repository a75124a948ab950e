#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/translate/symbol.h"
#include "frontends/tensorflow/translate/tracer.h"
#include "thaw/custom_op.h"

namespace thaw::tf {

class Loader;

/// What all the scopes of one program share. A model has two programs: the one that loads it, and the one that runs it.
class Translation {
 public:
  enum class Program : std::uint8_t { Load, Run };

  Translation(const Source& source, const CustomOps& custom_ops, Loader& loader, Program program)
      : source_(source), custom_ops_(custom_ops), loader_(loader), program_(program) {}

  const Source& source() const { return source_; }
  const CustomOps& custom_ops() const { return custom_ops_; }
  Loader& loader() const { return loader_; }
  bool is_loading() const { return program_ == Program::Load; }
  /// Cut, and with its control flow recovered.
  const Body& body_of(const FunctionRef& function);

  const Obstacle* add(Obstacle obstacle) { return &obstacles_.emplace_back(std::move(obstacle)); }
  /// One obstacle for all among the symbols, or null if there is none.
  const Obstacle* join(const Symbols& symbols);

  /// The one variable with this id.
  Variable& declare(const Variable& variable);
  /// What it holds when the program starts.
  const Tensor& initial_value(Variable& variable);
  /// The variables that have been seen written. A translation that adds to them has taken them for constants up to
  /// then, and must start again.
  const std::vector<Variable*>& written() const { return written_; }
  void note_written(Variable& variable);

  struct Call {
    /// Empty for one that was recovered from Switch.
    std::string function;
    std::string caller;
  };
  /// The functions that are being inlined, the outermost first.
  std::vector<Call> calls;
  /// A name for a node of the innermost function that no other node, and no other call of that function, has.
  std::string unique_name(const std::string& node) const;

 private:
  const Source& source_;
  const CustomOps& custom_ops_;
  Loader& loader_;
  Program program_;
  std::map<std::string, Body> functions_;
  std::deque<Obstacle> obstacles_;
  std::map<Variable::Id, Variable> variables_;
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

  /// The values of the written variables, in their order. They enter and leave every region as hidden arguments and
  /// results.
  Symbols state;
  std::optional<Tracer> tracer;

 private:
  struct Outcome;
  Outcome translate(const BodyNode& node, const Symbols& inputs);
  Outcome translate_and_trace(const BodyNode& node, const Symbols& inputs);

  Translation& translation_;
  Builder builder_;
};

}  // namespace thaw::tf
