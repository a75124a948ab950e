// XLA's sorts. All are stable here, since XLA leaves the order of equal keys open where it is not.
#include "frontends/tensorflow/translate/rows.h"
#include "frontends/tensorflow/translate/scope.h"
#include "ops/gather.h"
#include "ops/sparse.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using ops::Unary;

/// int64 in the same order. In the total order of floats, -0 comes before 0, and a NaN at the end of its sign.
Expr ordinals_of(Expr keys, bool is_total) {
  require(keys.dtype() != DType::String && !is_complex(keys.dtype()), "{} has no order", keys.dtype());
  if (keys.dtype() == DType::UInt64) return binary(Xor, wide(keys), keys.integer(INT64_MIN));
  if (!is_float(keys.dtype())) return wide(keys);
  const auto [same_width, lowest] = keys.dtype() == DType::Float64   ? std::pair(DType::Int64, INT64_MIN)
                                    : keys.dtype() == DType::Float32 ? std::pair(DType::Int32, int64_t{INT32_MIN})
                                                                     : std::pair(DType::Int16, int64_t{INT16_MIN});
  const Expr bits = wide(emit(ops::Bitcast{same_width}, {keys}));
  return select(binary(Less, bits, 0), bits.integer(lowest) - bits - (is_total ? 1 : 0), bits);
}

/// Moves the elements of each tensor along an axis, so that the ordinals rise.
Exprs sorted_by(Expr ordinals, Expr axis, Exprs tensors) {
  const Expr shape = shape_of(ordinals);
  const Expr indices = all_indices(shape);
  const Expr is_along = binary(Equal, range_to(size_of(shape)), axis);
  check(reduce(ops::Reduce::Kind::Max, is_along, {0}), "an axis is beyond the rank");
  // Both orders list one line after the other: the first as the elements lie, the second as they should.
  const Expr lines = select(is_along, 0, indices);
  const Expr places = gather(indices, emit(ops::SortRows{}, {lines}));
  const Expr order = emit(ops::SortRows{}, {concat({lines, reshape(ordinals, {-1, 1})}, 1)});
  const Expr sources = emit(ops::ScatterNd{}, {ordinals, places, order});
  for (Expr& x : tensors) {
    check(binary(Equal, shape_of(x), shape), "the shapes differ");
    x = gather(reshape(x, {-1}), sources);
  }
  return tensors;
}

/// (keys, values?), along the last axis.
Results sort_by_first(Context& c) {
  return sorted_by(ordinals_of(c.input(0), true), rank_of(c.input(0)) - 1, c.inputs());
}

/// (tensors..., axis). The comparator takes two elements of each tensor in turn.
Results sort_by_comparator(Context& c) {
  require(c.input_count() >= 2, "it needs a tensor and an axis");
  const Exprs tensors = c.inputs(0, c.input_count() - 1);
  const Body& body = c.scope().translation().body_of(c.attrs().function("comparator"));
  require(body.results.size() == 1, "its comparator must give one value");
  const BodyNode& node = body.nodes[skip_identities(body, body.results[0]).node];
  Ints compared;
  for (const Edge& input : node.inputs) {
    const BodyNode& source = body.nodes[skip_identities(body, input).node];
    compared.push_back(source.op == BodyNode::kArgument ? source.attrs->integer("index") : -1);
  }
  require((node.op == "Less" || node.op == "Greater") && compared.size() == 2 && compared[0] >= 0 &&
              compared[0] / 2 < std::ssize(tensors) && compared[1] == compared[0] + (compared[0] % 2 == 0 ? 1 : -1),
          ErrorKind::Unsupported, "its comparator must be one Less or Greater of two elements of a tensor");
  const Expr keys = tensors[compared[0] / 2];
  check(binary(Equal, keys, keys), "its comparator gives a NaN no place");
  const Expr ordinals = ordinals_of(keys, false);
  const bool rises = (node.op == "Less") == (compared[0] < compared[1]);
  return sorted_by(rises ? ordinals : unary(Unary::Kind::Not, ordinals), wide(c.input(tensors.size())), tensors);
}

}  // namespace

void add_xla_sort_ops(Table& table) {
  table.add("XlaSort XlaKeyValueSort", sort_by_first);
  table.add("XlaVariadicSort", sort_by_comparator);
}

}  // namespace thaw::tf
