// Decompositions: each builds one canonical op from commoner ones, for targets that lack it.

#pragma once

#include <algorithm>
#include <functional>

#include "export/lowered_ops.h"
#include "export/target.h"
#include "graph/rewriter.h"
#include "ops/expr.h"
#include "ops/movement.h"
#include "ops/rules.h"

namespace thaw::exporting {

using ops::cast;
using ops::emit;
using ops::emit_all;
using ops::Expr;
using ops::Exprs;

/// The inputs of the node to decompose. They have known ranks.
struct In : Exprs {
  const Node* node = nullptr;
  const Target* target = nullptr;
};

/// It gives nothing for a node that is not its own, and throws the reason for one that it cannot build.
using Rule = std::function<Exprs(const In&)>;
using Rules = std::vector<Rule>;

template <class T, class Result>
Rule rule(Result (*build)(const T&, const In&)) {
  return [build](const In& in) { return in.node->as<T>() ? Exprs{build(*in.node->as<T>(), in)} : Exprs{}; };
}

// One family to a file.
Rules rank_rules();
Rules bit_rules();
Rules elementwise_rules();
Rules movement_rules();
Rules reduction_rules();
Rules lookup_rules();
Rules sparse_rules();
Rules diagonal_rules();
Rules window_rules();
Rules resampling_rules();
Rules suppression_rules();
Rules number_rules();
Rules spectrum_rules();
Rules random_rules();
Rules sequence_rules();
Rules int8_rules();

/// Those that leave no op with an input that is known to be empty.
std::vector<Pattern> empty_patterns();
/// Keeps windows from meeting a picture that data has made too small.
void guard_small_pictures(Graph& graph, const Target& target);
/// Keeps the ops that fail on an empty axis from meeting one during the run.
void guard_empty_axes(Graph& graph, const Target& target);
/// Those that give operands the dtypes for which runtimes have kernels.
std::vector<Pattern> dtype_patterns();

/// The graph and all its regions.
void for_each_graph(Graph& graph, const std::function<void(Graph&)>& visit);
/// Visits each of their nodes once, and none of those that the visits add.
void for_each_node(Graph& top, const std::function<void(Node&, Rewriter&)>& visit);
Exprs inputs_of(const Node& node, Builder& builder);
Values values_of(const Exprs& exprs);
inline bool have_ranks(const Values& values) {
  return std::ranges::all_of(values, [](const Value* value) { return value->type.has_rank(); });
}

/// Why a rule gave up, by the node's name and op.
using Reasons = std::map<std::pair<std::string, std::string>, std::string>;
/// Why no file can have one of the node's tensors. Empty where one can.
std::string excess_of(const Node& node);
/// Lists the nodes of a lowered program that the target does not take.
void find_what_is_left(const Program& program, const Target& target, const Reasons& reasons, Obstacles& obstacles);

/// Makes maxima and minima give NaN and infinity where TensorFlow's do.
void keep_special_values(Graph& graph, const Target& target);
/// Makes pools, ArgMax and ArgMin skip NaN, where one is to be expected.
void skip_nan_in_searches(Graph& graph);
/// Writes out what becomes of a float that does not fit the integer to which it is cast.
void bound_casts_to_integers(Graph& graph, const Target& target);
/// Keeps the last bit of each quotient and mean that is rounded or compared.
void keep_decisive_quotients(Graph& graph, const Target& target);
/// Divides integers by 1 in its place, and negates the quotient.
void avoid_division_by_minus_one(Graph& graph);
/// Writes out the wrapping and rounding of casts to narrower types.
void make_casts_exact(Graph& graph);
/// These keep large integers away from the ops that the runtime computes in floats: reductions, and the others.
void make_integer_reductions_exact(Graph& graph, const Target& target);
void make_integer_steps_exact(Graph& graph);
/// Lists the random ops whose seed would be lost. A dropout's does not count, since it is off in inference.
void find_seeded_draws(Graph& graph, Obstacles& obstacles);
/// Lists the int64 arithmetic that is likely to need more than 32 bits, and warns of that which may.
std::vector<std::string> find_wide_arithmetic(const Graph& graph, Obstacles& obstacles);
/// Gives a rank to each input that has none but whose readers leave no doubt. Refuses the others.
void assume_ranks(Program& program);
/// Gives an input whose channels are open those of the convolution that reads it, which is taken to have one group.
void assume_channels(Program& program);
/// Keeps each tensor list in tensors. It leaves those whose elements may differ in rank.
void lower_lists(Program& program);
/// Computes with real and imaginary parts, unless an input or an output is complex.
void lower_complex_numbers(Program& program);
/// Puts the program's pictures in NCHW order.
void make_ends_channels_first(Program& program);
/// Puts windows and their weights in the target's order of axes, and makes slices plain.
void arrange(Graph& graph, const Target& target);
/// Makes float32 convolutions of the integer ones, so that they are lowered as any other, and returns their names.
std::set<std::string> unwrap_integer_convolutions(Graph& graph);
/// Marks those as integer again, once they are arranged, and stores embeddings in eight bits.
void finish_int8(Graph& graph, const std::set<std::string>& convolutions);

/// Makes a weight that is the transpose of another one from that.
void share_tied_weights(Graph& top);
void halve_weights(Graph& graph);

/// The same slice as a StridedSlice with an entry for every axis, followed by the axes that it drops or adds.
Expr slice_per_axis(const ops::StridedSlice& op, const Exprs& in, bool plain);
/// Such a slice as slices of three axes.
Expr slice_axis_by_axis(const ops::StridedSlice& op, const Exprs& in);

/// Whether it is a boolean that was cast to a number.
inline bool is_flag(const Value* value) {
  return value->made_by<ops::Cast>() && value->producer().input(0)->dtype() == DType::Bool;
}

// Words for the formulas.
constexpr const char* kNoSuchOp = "the format has no such op";
constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Refuses a table, which a rule is about to write out, whose size an attribute has blown up.
inline void require_small_table(int64_t rows, int64_t columns = 1) {
  constexpr int64_t kMostEntries = int64_t{1} << 24;
  require(rows <= kMostEntries / std::max<int64_t>(columns, 1), "its table of {} by {} numbers would be too large",
          rows, columns);
}
/// The constant 0, 1, ..., count - 1.
inline Expr counting(Expr beside, int64_t count) {
  require_small_table(count);
  return beside.ints(iota(count));
}
inline Expr as_int64(Expr x) { return cast(x, DType::Int64); }
inline Expr as_int32(Expr x) { return cast(x, DType::Int32); }
inline Expr as_float(Expr x) { return cast(x, DType::Float32); }
inline Expr flat(Expr x) { return x.type().has_rank(1) ? x : reshape(x, Ints{-1}); }
inline Expr item(Expr vector, int64_t index) { return gather(vector, vector.integer(index)); }
inline Expr less(const ops::Operand& a, const ops::Operand& b) { return ops::binary(B::Less, a, b); }
inline Expr at_most(const ops::Operand& a, const ops::Operand& b) { return ops::binary(B::LessEqual, a, b); }
inline Expr equal(const ops::Operand& a, const ops::Operand& b) { return ops::binary(B::Equal, a, b); }
inline Expr larger(const ops::Operand& a, const ops::Operand& b) { return ops::binary(B::Maximum, a, b); }
inline Expr smaller(const ops::Operand& a, const ops::Operand& b) { return ops::binary(B::Minimum, a, b); }
inline Expr both(Expr a, Expr b) { return ops::binary(B::And, a, b); }
inline Expr zeros_like(Expr x) { return broadcast_to(x.scalar(0), shape_of(x)); }
/// For integers.
inline Expr sign_of(Expr x) { return smaller(larger(x, -1), 1); }
/// -|x|, which even the lowest integer has.
inline Expr minus_size(Expr x) { return smaller(x, 0) - larger(x, 0); }
/// A Maximum that changes nothing keeps a runtime from fusing a product with a sum, which would round otherwise.
inline Expr unfused(Expr product) { return larger(product, std::numeric_limits<float>::lowest()); }
/// For sizes, which fit the 32 bits in which every target divides.
inline Expr size_div(Expr a, const ops::Operand& b) {
  return as_int64(ops::binary(B::FloorDiv, as_int32(a), as_int32(b.beside(a))));
}
/// A vector as a tensor of this rank, lying along this axis.
inline Expr along(Expr vector, int64_t axis, int64_t rank) {
  Ints shape(rank, 1);
  shape[axis] = -1;
  return reshape(vector, shape);
}
/// Veltkamp's splitting: a float32 rounded to so many bits fewer.
inline Expr without_last_bits(Expr x, int bits) {
  const Expr spread = unfused(x * ((1 << bits) + 1));
  return spread - (spread - x);
}
/// Ties go away from zero.
inline Expr round_away(Expr x) {
  const Expr size = unary(U::Abs, x);
  const Expr whole = unary(U::Floor, size);
  return unary(U::Sign, x) * select(less(size - whole, 0.5), whole, whole + 1);
}

/// The order that takes one axis to another place.
Ints moving(int64_t from, int64_t to, int64_t rank);
/// The product of the sizes of the axes [begin, end).
Expr size_between(Expr x, int64_t begin, int64_t end);
/// The axes from `first` on are merged into one, and so are those before it.
Expr as_matrix(Expr x, int64_t first);
/// Adds `count` fillers after each line along an axis.
Expr padded_after(Expr x, int64_t axis, Expr count, double filler = 0);
/// With one blank entry along the axis, if it would have none.
Expr not_empty(Expr x, int64_t axis);
/// The first `count` along an axis.
Expr first_along(Expr x, int64_t axis, Expr count);
/// As a vector: what a -1 stands for among the int64 sizes that x is reshaped to.
Expr open_size_of(Expr x, Expr sizes);
/// How many elements a reduction along constant axes takes for each result.
Expr reduced_count(Expr x, Expr axes);
/// The two whose quotient a mean is. Both have x's dtype.
Exprs sum_and_count(const ops::Reduce& mean, Expr x, Expr axes);
/// The shape that the operands broadcast to.
Expr broadcast_shape(const Exprs& operands);
/// broadcast_to, unless x is known to have that shape.
Expr stretched(Expr x, Expr shape);

}  // namespace thaw::exporting
