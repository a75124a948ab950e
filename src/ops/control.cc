#include "ops/control.h"

#include <algorithm>

#include "graph/inference.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

std::vector<Type> types_from(const Operands& in, size_t first) {
  std::vector<Type> types;
  for (size_t i = first; i < in.size(); ++i) types.push_back(in[i]);
  return types;
}

/// The type that a loop's value has at the start of every step.
class Carried {
 public:
  explicit Carried(Type first) : type_(std::move(first)) {}

  const Type& type() const { return type_; }

  /// Makes the type hold for `next` too. Returns whether that changed it.
  bool widen(const Type& next) {
    Type common = common_type(type_, next);
    if (type_.list) {
      ListType list = *common.list;
      keep_if_varying(type_.list->length, list.length);
      if (list == *type_.list) return false;
      common = Type::of(std::move(list));
    } else if (common.has_rank()) {
      for (int64_t axis = 0; axis < common.rank(); ++axis) keep_if_varying(type_.dim(axis), (*common.dims)[axis]);
    }
    const bool changed = type_.list || common.dims != type_.dims;
    type_ = std::move(common);
    return changed;
  }

 private:
  /// A symbol made for a size that varies already stands for any size, and needs no successor.
  void keep_if_varying(const Dim& old, Dim& widened) {
    if (widened == old) return;
    if (std::ranges::find(varying_, old) != varying_.end()) {
      widened = old;
    } else {
      varying_.push_back(widened);
    }
  }

  Type type_;
  Dims varying_;
};

}  // namespace

bool is_true(const Tensor& condition) {
  if (condition.rank() > 0) return condition.size() > 0;
  if (condition.dtype() == DType::String) return !condition.data<std::string>()->empty();
  return condition.dtype() == DType::Bool ? *condition.data<bool>() : to_double(condition) != 0;
}

OutputTypes If::infer(const Operands& in) {
  const std::vector<Type> arguments = types_from(in, 1);
  refresh_region(in.region(0), arguments);
  refresh_region(in.region(1), arguments);
  const Values& first = in.region(0).outputs();
  const Values& second = in.region(1).outputs();
  require(first.size() == second.size(), "the branches give {} and {} values", first.size(), second.size());
  OutputTypes types;
  for (size_t i = 0; i < first.size(); ++i) {
    const Type& a = (first[i]->made_by<Refusal>() ? second : first)[i]->type;
    const Type& b = (second[i]->made_by<Refusal>() ? first : second)[i]->type;
    types.push_back(common_type(a, b));
  }
  return types;
}

OutputTypes While::infer(const Operands& in) {
  Graph& body = in.region(kBody);
  require(body.outputs().size() == in.size() && body.inputs().size() == in.size(),
          "the loop's body must take and give {} values", in.size());
  std::vector<Carried> carried;
  carried.reserve(in.size());
  for (size_t i = 0; i < in.size(); ++i) carried.emplace_back(is_invariant(body, i) ? in[i] : in[i].without_content());

  OutputTypes types(in.size());
  for (bool changed = true; changed;) {
    std::ranges::transform(carried, types.begin(), &Carried::type);
    refresh_region(body, types);
    changed = false;
    for (size_t i = 0; i < in.size(); ++i) {
      if (!is_invariant(body, i)) changed = carried[i].widen(body.outputs()[i]->type) || changed;
    }
  }
  refresh_region(in.region(kCondition), types);
  return types;
}

void Assert::evaluate(Inputs in, Outputs /*out*/) const {
  require(std::ranges::count(in[0].values<bool>(), false) == 0, "the model's own check failed: {}", message);
}

}  // namespace thaw::ops
