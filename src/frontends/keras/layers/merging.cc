#include "frontends/keras/layers/common.h"
#include "ops/matmul.h"
#include "ops/normalize.h"

namespace thaw::keras {
namespace {

using Merge = ops::Binary::Kind;

/// Since then a step counts where any input has it, and before only where all have.
bool unites_masks(const Context& c) { return c.version().is_since(3, 4); }

/// Before that, Keras 3 looked for a mask on the list of inputs itself, and so passed none on.
bool loses_masks(const Context& c) { return c.version().is_since(3) && !unites_masks(c); }

bool has_mask(const Signal& signal) { return signal.mask.has_value(); }

/// Of one dtype, as Keras 3 promotes them.
Signals inputs_to_merge(Context& c) {
  Signals inputs = c.inputs();
  const auto is_real = [](const Signal& input) { return is_float(input.value.dtype()); };
  DType dtype = c.dtype();
  if (std::ranges::none_of(inputs, is_real)) {
    const auto width = [](const Signal& input) { return element_size(input.value.dtype()); };
    dtype = std::ranges::max(inputs, {}, width).value.dtype();
  }
  for (Signal& input : inputs) input = {cast(input.value, dtype), loses_masks(c) ? std::nullopt : input.mask};
  return inputs;
}

/// One of lower rank gets new axes after its batch, and loses its mask.
void align_ranks(Signals& inputs) {
  int64_t rank = 0;
  for (const Signal& input : inputs) rank = std::max(rank, known_rank(input.value));
  for (Signal& input : inputs) {
    while (input.value.type().rank() < rank)
      input = {expand_dims(input.value, std::min<int64_t>(1, known_rank(input.value)))};
  }
}

std::optional<Expr> merged_mask(const Context& c, const Signals& inputs) {
  if (unites_masks(c) && !std::ranges::all_of(inputs, has_mask)) return std::nullopt;
  std::optional<Expr> merged;
  for (const auto& [value, mask] : inputs) {
    if (mask) merged = merged ? binary(unites_masks(c) ? Or : And, *merged, *mask) : *mask;
  }
  return merged;
}

/// A masked step of one input leaves the result to the other.
Signal merge_unmasked(Merge kind, const Signal& a, const Signal& b) {
  const auto unless_masked = [](const Signal& own, const ops::Operand& other) {
    return own.mask ? select(expand_dims(*own.mask, -1), own.value, other) : own.value;
  };
  const std::optional<Expr> mask = a.mask && b.mask ? std::optional(binary(Or, *a.mask, *b.mask)) : std::nullopt;
  if (kind == Mul) return {unless_masked({unless_masked(a, 1) * unless_masked(b, 1), mask}, 0), mask};
  const Expr second = unless_masked(b, a.value);
  return {binary(kind, unless_masked(a, second), second), mask};
}

Signal merge(Context& c, Merge kind) {
  Signals inputs = inputs_to_merge(c);
  const std::optional<Expr> mask = merged_mask(c, inputs);
  align_ranks(inputs);
  Signal result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    const bool skips_masked = unites_masks(c) && kind != Add && kind != Sub;
    result =
        skips_masked ? merge_unmasked(kind, result, inputs[i]) : Signal{binary(kind, result.value, inputs[i].value)};
  }
  return {result.value, mask};
}

template <Merge kKind>
Results merge_layer(Context& c) {
  require(kKind != Sub || c.inputs().size() == 2, "it takes two inputs");
  return merge(c, kKind);
}

Results average(Context& c) {
  const Signal sum = merge(c, Add);
  return Signal{cast(sum.value, c.dtype()) / static_cast<double>(c.inputs().size()), sum.mask};
}

Signal concatenate(Context& c, int64_t axis) {
  const Signals inputs = inputs_to_merge(c);
  Exprs values;
  for (const Signal& input : inputs) values.push_back(input.value);
  if (std::ranges::none_of(inputs, has_mask)) return {concat(values, axis)};
  // The masks are joined as their tensors are, with one element for each step's features.
  Exprs masks;
  for (const auto& [value, mask] : inputs) {
    const Expr steps = slice(shape_of(value), 0, -1);
    Expr flags = mask ? *mask : broadcast_to(value.with(scalar_tensor(true)), steps);
    if (mask && known_rank(*mask) == known_rank(value))
      flags = reduce(unites_masks(c) ? Reduction::Max : Reduction::Min, flags, {-1});
    masks.push_back(expand_dims(flags, -1));
  }
  return {concat(values, axis), reduce(unites_masks(c) ? Reduction::Max : Reduction::Min, concat(masks, axis), {-1})};
}

/// Sums over one axis of each, item by item of the batch. The other axes of a come first.
Expr batch_dot(Expr a, Expr b, const Ints& axes) {
  constexpr int64_t kMostRank = 10;
  require(known_rank(a) <= kMostRank && known_rank(b) <= kMostRank && axes[0] != 0 && axes[1] != 0,
          "it cannot take the axes {} of {} and {}", axes, a.type(), b.type());
  std::string first = std::string("abcdefghij").substr(0, known_rank(a));
  std::string second = std::string("aklmnopqrs").substr(0, known_rank(b));
  first[axes[0]] = second[axes[1]] = 'z';
  std::string kept = first + second.substr(1);
  std::erase(kept, 'z');
  const Expr product = emit(ops::Einsum{text("{},{}->{}", first, second, kept)}, {a, b});
  return kept.size() == 1 ? expand_dims(product, 1) : product;
}

struct DotOperands {
  Expr a;
  Expr b;
  Ints axes;

  static DotOperands of(Context& c, std::string_view key) {
    const Signals inputs = inputs_to_merge(c);
    const Ints axes = c.option(key).as_ints();
    require(inputs.size() == 2 && (axes.size() == 1 || axes.size() == 2), "it takes two inputs and an axis of each");
    const Expr a = inputs[0].value;
    const Expr b = inputs[1].value;
    return {a, b, {normalize_axis(axes.front(), known_rank(a)), normalize_axis(axes.back(), known_rank(b))}};
  }
};

Results dot(Context& c) {
  auto [a, b, axes] = DotOperands::of(c, "axes");
  if (c.flag("normalize", false)) {
    const double epsilon = c.version().is_since(3) ? kEpsilon * kEpsilon : 1e-12;
    a = emit(ops::L2Normalize{{axes[0]}, epsilon}, {a});
    b = emit(ops::L2Normalize{{axes[1]}, epsilon}, {b});
  }
  return batch_dot(a, b, axes);
}

/// Keras 1 had one layer for all of them.
Results merge_by_mode(Context& c) {
  require(
      c.word("mode_type", "raw") == "raw", ErrorKind::Unsupported,
      "its mode is Python code, which thaw never runs. Feed its result as an input, or register a custom op for it.");
  c.ignore_all_options();
  const std::string mode = c.word("mode");
  if (mode == "sum") return merge(c, Add);
  if (mode == "mul") return merge(c, Mul);
  if (mode == "max") return merge(c, Maximum);
  if (mode == "ave") return average(c);
  if (mode == "concat") return concatenate(c, c.integer("concat_axis", -1));
  require(mode == "dot" || mode == "cos", ErrorKind::Unsupported, "the mode '{}' is not supported", mode);
  const auto [a, b, axes] = DotOperands::of(c, "dot_axes");
  if (mode == "dot") return batch_dot(a, b, axes);
  const Expr lengths = unary(Sqrt, batch_dot(a, a, axes) * batch_dot(b, b, axes));
  return expand_dims(batch_dot(a, b, axes) / binary(Maximum, lengths, kEpsilon), 1);
}

}  // namespace

void add_merging_layers(Table& table) {
  table.begin("Merging");
  table.add("Add", merge_layer<Add>);
  table.add("Subtract", merge_layer<Sub>);
  table.add("Multiply", merge_layer<Mul>);
  table.add("Maximum", merge_layer<Maximum>);
  table.add("Minimum", merge_layer<Minimum>);
  table.add("Average", average);
  table.add("Concatenate", [](Context& c) { return concatenate(c, c.integer("axis", -1)); });
  table.add("Dot", dot);
  table.add("Merge", merge_by_mode);
}

}  // namespace thaw::keras
