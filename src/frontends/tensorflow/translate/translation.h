#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/translate/binding.h"
#include "frontends/tensorflow/translate/inner_cuts.h"

namespace thaw::tf {

class Loader;

/// What all the scopes of one program share. A model has two programs: the one that loads it, and the one that runs it.
class Translation {
 public:
  /// The program that loads has no `cuts`.
  Translation(const Source& source, const frontends::ImportRequest& request, Loader& loader, const InnerCuts* cuts)
      : source_(source), request_(request), loader_(loader), cuts_(cuts) {}

  const Source& source() const { return source_; }
  const CustomOps& custom_ops() const { return request_.options.custom_ops; }
  Loader& loader() const { return loader_; }
  bool is_loading() const { return cuts_ == nullptr; }
  /// The tensor, or an equal one that another cut holds.
  Tensor shared(const Tensor& weights) const { return request_.weights ? request_.weights->share(weights) : weights; }
  /// Cut, and with its control flow recovered.
  const Body& body_of(const FunctionRef& function);

  const Obstacle* add(Obstacle obstacle) { return &obstacles_.emplace_back(std::move(obstacle)); }
  /// One obstacle for all among the bindings, or null if there is none.
  const Obstacle* join(const Bindings& bindings);

  /// The one variable with this id.
  Variable& declare(const Variable& variable);
  /// What it holds when the program starts.
  const Tensor& initial_value(Variable& variable);
  /// The variables that have been seen written. A translation that adds to them has taken them for constants up to
  /// then, and must start again.
  const std::vector<Variable*>& written() const { return written_; }
  void note_written(Variable& variable);
  /// Gives a feed inside a function a place in the state.
  void declare_feed(size_t feed);
  size_t place_of_feed(size_t feed) const;
  /// The keys of the variables whose loaded values have been taken for constants.
  std::vector<std::string> constant_variables() const;

  struct Call {
    /// Empty for one that was recovered from Switch.
    std::string function;
    std::string caller;
    /// In the CallTree, if that has it.
    std::optional<size_t> site;
  };
  /// The functions that are being inlined, the outermost first.
  std::vector<Call> calls;
  /// What `calls` gains when the node that is printed as `caller` calls this function.
  Call call_of(const FunctionRef& function, const std::string& caller) const;
  /// The body of the innermost call, which is of this function.
  const Body& body_of_call(const FunctionRef& function);
  /// What messages call a node of the innermost function.
  const std::string& printed_name(const BodyNode& node) const;
  /// Null for a node of the innermost function that is neither fed nor fetched.
  const InnerCuts::Ports* endpoints_at(const BodyNode& node) const;
  /// A name for a node of the innermost function that no other node, and no other call of that function, has.
  std::string unique_name(const std::string& node) const;

 private:
  std::optional<size_t> site() const;

  const Source& source_;
  const frontends::ImportRequest& request_;
  Loader& loader_;
  const InnerCuts* cuts_;
  std::map<std::string, Body> functions_;
  std::deque<Obstacle> obstacles_;
  std::map<Variable::Id, Variable> variables_;
  std::vector<Variable*> written_;
};

}  // namespace thaw::tf
