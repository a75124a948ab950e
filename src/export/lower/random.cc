// Random numbers of any type, from the float32 ones that every format draws.

#include "ops/random.h"

#include "export/lower/rules.h"
#include "ops/shape.h"

namespace thaw::exporting {
namespace {

using Distribution = ops::Random::Distribution;

/// In [0, 1), with the bits of two draws.
Expr fine_fraction(Expr shape) {
  constexpr double kSteps = 1 << 22;  // Every runtime draws at least so many.
  const auto draw = [&] { return cast(emit(ops::Random{Distribution::Uniform}, {shape}), DType::Float64); };
  const Expr coarse = unary(U::Floor, draw() * kSteps);
  return (coarse + draw()) / kSteps;
}

Expr from_random(const ops::Random& op, const In& in) {
  require(op.dtype != DType::Float32 && op.distribution <= Distribution::Normal, kNoSuchOp);
  if (op.distribution == Distribution::Normal) return cast(emit(ops::Random{op.distribution}, {in[0]}), op.dtype);
  if (op.dtype == DType::Float64) return fine_fraction(in[0]);
  if (is_half(op.dtype)) {
    const double steps = op.dtype == DType::Float16 ? 1024 : 128;  // So that nothing rounds up to 1.
    return cast(unary(U::Floor, emit(ops::Random{op.distribution}, {in[0]}) * steps) / steps, op.dtype);
  }
  const Expr lowest = as_int64(in[1]);
  const Expr count = as_int64(in[2]) - lowest;
  // A count beyond int64 wraps around. Then it is halved, and added twice.
  const Expr wraps = less(count, 0);
  const Expr steps = select(wraps, cast(count, DType::Float64) / 2 + 0x1p63, cast(count, DType::Float64));
  const Expr offset = as_int64(unary(U::Floor, fine_fraction(in[0]) * steps));
  return cast(lowest + offset + select(wraps, offset, 0), op.dtype);
}

bool all_readers(const Value* value, const std::function<bool(const Node&)>& holds) {
  return std::ranges::all_of(value->uses(), [&](const Use& use) {
    const Node& reader = *use.node;
    if (reader.op().is_view() || reader.is<ops::Cast>()) return all_readers(reader.output(), holds);
    return reader.is<ops::ShapeOf>() || holds(reader);
  });
}

bool gives_mask(const Node& node) {
  return all_readers(node.output(),
                     [](const Node& reader) { return is_kind(reader, B::Mul) || reader.is<ops::Select>(); });
}

/// Whether the numbers only decide what a dropout keeps: they are compared with a rate, or added to one and floored.
bool only_masks(const Value* numbers) {
  const auto floors_to_mask = [](const Node& node) { return is_kind(node, U::Floor) && gives_mask(node); };
  return all_readers(numbers, [&](const Node& reader) {
    if (is_kind(reader, B::Add)) return all_readers(reader.output(), floors_to_mask);
    return is_kind(reader, B::Less, B::LessEqual, B::Greater, B::GreaterEqual) && gives_mask(reader);
  });
}

}  // namespace

void find_seeded_draws(Graph& graph, Obstacles& obstacles) {
  for_each_node(graph, [&](const Node& node, Rewriter&) {
    const auto* op = node.as<ops::Random>();
    if (!op || !op->is_seeded() || (op->dtype == DType::Float32 && only_masks(node.output()))) return;
    obstacles.add(node, "it has a seed, and no runtime repeats TensorFlow's numbers for it");
  });
}

Rules random_rules() { return {rule(from_random)}; }

}  // namespace thaw::exporting
