#pragma once

#include <map>
#include <set>
#include <utility>

#include "frontends/importer.h"
#include "frontends/keras/model/program.h"
#include "ops/expr.h"

namespace thaw::keras {

using ops::concat;
using ops::emit;
using ops::emit_all;
using ops::Expr;
using ops::Exprs;
using ops::stack;

/// A tensor on its way between layers. Its mask is false for the steps that are only padding.
struct Signal {
  Expr value;
  std::optional<Expr> mask;
};

using Signals = std::vector<Signal>;

/// What the layers of one cut share while they are translated.
class Translation {
 public:
  /// What a stateful layer keeps from run to run.
  struct State {
    std::string name;
    Tensor initial;
    Expr last;
  };

  /// While it lives, new nodes go into the body of a loop.
  class Redirection {
   public:
    Redirection(Translation& translation, Builder& inner)
        : translation_(translation), outer_(std::exchange(translation.builder_, &inner)) {}
    Redirection(const Redirection&) = delete;
    Redirection& operator=(const Redirection&) = delete;
    ~Redirection() { translation_.builder_ = outer_; }

   private:
    Translation& translation_;
    Builder* outer_;
  };

  Translation(const Source& source, const frontends::ImportRequest& request, Graph& graph)
      : source_(source), request_(request), outermost_(graph) {}
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;

  const Source& source() const { return source_; }
  Builder& builder() const { return *builder_; }
  Expr constant(Tensor value) const { return {*builder_, builder_->constant(std::move(value))}; }

  /// A layer's own name comes first, then what it computes, then its class. Null if the user gave none.
  const CustomOp* custom_op(const Layer& layer) const;
  const CustomOp* custom_op(const std::string& name) const;
  /// The layer itself or one inside it, if thaw does not know it and has no custom op for it.
  const Layer* first_unknown(const Layer& layer) const;

  /// Calls any layer or model.
  Signals call(const Layer& layer, const Arguments& arguments, const Signals& tensors, bool is_training);
  /// Runs a step that is no Input or Exit on what it reads.
  Signals run(const Step& step, const Signals& reads, bool is_training = false);

  /// Each weight is read once.
  Tensor read(const StoredWeight& weight);
  /// The elements of those that were read so far.
  int64_t parameters() const { return parameters_; }

  /// A state of a layer, which is an input of the graph until the layer writes it.
  State& state(const Layer& layer, size_t number, const Type& type);
  /// In the order of the graph's inputs.
  const std::vector<std::unique_ptr<State>>& states() const { return states_; }

  /// Keras 3's attention takes the masks off its inputs, also for the layers that read them later.
  void drop_mask(Expr value) { unmasked_.insert(value.value()); }
  bool has_lost_mask(Expr value) const { return unmasked_.contains(value.value()); }

 private:
  Signals call_model(const Network& network, const Signals& inputs, bool is_training);

  const Source& source_;
  const frontends::ImportRequest& request_;
  Builder outermost_;
  Builder* builder_ = &outermost_;
  std::map<const StoredWeight*, Tensor> weights_;
  int64_t parameters_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t largest_file_ = 0;
  std::vector<std::unique_ptr<State>> states_;
  std::set<const Value*> unmasked_;
};

/// What an input layer says of itself. Keras holds nobody to the size of its batch.
Type declared_type(const Layer& input, bool keeps_batch);

}  // namespace thaw::keras
