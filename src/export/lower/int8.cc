// Eight-bit layers. A convolution is lowered as a float32 one between a DequantizeLinear and whatever follows, and is
// told by its name afterwards. A dense layer stays an IntegerProduct.

#include "ops/int8.h"

#include "export/lower/rules.h"
#include "graph/quick_rewrite.h"
#include "ops/conv.h"
#include "ops/filters.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/shape.h"

namespace thaw::exporting {
namespace {

/// Each row is mapped onto 0 to 255, multiplied as levels, and mapped back.
Expr by_rows(const ops::IntegerProduct& op, const In& in) {
  const Expr& x = in[0];
  const Expr low = smaller(reduce(R::Min, x, {-1}, true), 0);
  const Expr scale = larger((larger(reduce(R::Max, x, {-1}, true), 0) - low) / 255, ops::Quantization::kLeastScale);
  const Expr zero_point = unary(U::Round, (0 - low) / scale);
  const Expr levels = emit(ops::QuantizeLinear{}, {x / scale + zero_point});
  const Expr sums = emit(ops::IntegerProduct{op.product, ops::Quantization{}}, {levels, in[1]});

  const int64_t axis = op.channel_axis(2);
  const ops::QuantizedWeights weights = op.quantized(*in[1].constant());
  std::vector<float> of_ones(weights.scales.size());
  ops::for_each_weight(weights.levels.shape(), axis, [&](int64_t i, int64_t channel) {
    of_ones[channel] += static_cast<float>(weights.levels.data<std::int8_t>()[i]);
  });
  const Expr offset = zero_point * (x.with(vector_tensor(of_ones)) * x.with(vector_tensor(weights.scales)));
  return (sums - offset) * scale;
}

Expr from_integer_product(const ops::IntegerProduct& op, const In& in) {
  const Shape shape = in[1].constant()->shape();
  if (shape.size() == 2) {
    require(!op.input && in.size() == 2, kNoSuchOp);
    return by_rows(op, in);
  }
  Exprs inputs = in;
  inputs[1] = reshape(in[1], ops::part(shape, std::ssize(shape) - 2));
  Expr result = emit(op, inputs);
  while (result.type().rank() < std::ssize(shape)) result = expand_dims(result, 0);
  return result;
}

bool is_integer_convolution(const Node& node) {
  const auto* op = node.as<ops::IntegerProduct>();
  return op != nullptr && op->product.is<ops::Conv>();
}

/// Whether lowering may have put this node before a window, and its result lies on its input's levels.
bool keeps_levels(const Node& node) {
  if (!node.is<ops::Pad>()) return node.is<ops::Transpose, ops::Split>() || node.op().is_view();
  const Tensor* filler = node.inputs().size() > 2 ? node.input(2)->constant() : nullptr;
  const auto is_max_pool = [](const Use& use) {
    const auto* pool = use.node->is<Rearranged>() ? use.node->as<Rearranged>()->op.as<ops::Pool>() : nullptr;
    return pool && pool->kind == kMaxPool;
  };
  if (!filler) return node.inputs().size() == 2;
  return to_double(*filler) == 0 ||
         (to_double(*filler) == -kInfinity && std::ranges::all_of(node.output()->uses(), is_max_pool));
}

// f(Dequantize(levels))  ->  Dequantize(Quantize(f(Dequantize(levels)))), which changes nothing, but tells the runtime.
void round_after_moves(Graph& graph) {
  for (auto position = graph.nodes().begin(); position != graph.nodes().end();) {
    const Node& node = *position;
    Rewriter after(graph, ++position);
    const auto* before = keeps_levels(node) ? node.input(0)->made_by<ops::DequantizeLinear>() : nullptr;
    after.set_provenance(node.provenance());
    for (Value* output : before ? node.outputs() : Values()) {
      std::vector<Use> uses = output->uses();
      std::erase_if(uses, [](const Use& use) { return use.node->is<ops::QuantizeLinear>(); });
      if (uses.empty()) continue;
      Value* rounded = after.emit(*before, {after.emit(ops::QuantizeLinear{before->quantization}, {output})});
      for (const Use& use : uses) use.node->set_input(use.input, rounded);
    }
  }
}

// Gather(embeddings, ids)  ->  Cast(Gather(int8 embeddings, ids)) * Gather(scales, ids)
bool quantize_embeddings(Node& node, Rewriter& rewriter) {
  // Narrow tables hold boxes and the like.
  constexpr int64_t kLeastWidth = 32;
  const Tensor* table = node.op() == Op(ops::Gather()) ? node.input(0)->constant() : nullptr;
  if (!table || table->dtype() != DType::Float32 || table->rank() != 2 || table->shape()[1] < kLeastWidth ||
      table->size() == 0 || fixed_axis(node.input(2), 2) != 0 || ops::is_designed_filter(*table) ||
      !std::ranges::all_of(table->values<float>(), [](float x) { return std::isfinite(x); }))
    return false;
  const ops::QuantizedWeights rows = ops::quantize_weights(*table, 0);
  const Expr ids(rewriter, node.input(1));
  const Expr scales = ids.with(vector_tensor(rows.scales).reshaped({table->shape()[0], 1}));
  return Rewriter::replace(node, (as_float(gather(ids.with(rows.levels), ids)) * gather(scales, ids)).value());
}

}  // namespace

Rules int8_rules() { return {rule(from_integer_product)}; }

std::set<std::string> unwrap_integer_convolutions(Graph& graph) {
  std::set<std::string> names;
  for_each_graph(graph, [&](const Graph& part) {
    for (const Node& node : part.nodes()) {
      if (is_integer_convolution(node)) names.insert(node.name());
    }
  });
  // The halves of a separable convolution have one name, and so have the calls of a shared one.
  const auto rename = [&](Node& node, Rewriter& rewriter) {
    if (!node.is<ops::Conv>() || !names.contains(node.name())) return false;
    rewriter.set_provenance({node.name() + "/float32", node.provenance().op});
    return Rewriter::replace(node, rewriter.emit(node.op(), node.inputs()));
  };
  if (!names.empty()) quick_rewrite(graph, std::array<Pattern, 1>{{{"rename_float_convolution", rename}}});
  const auto unwrap = [](Node& node, Rewriter& rewriter) {
    if (!is_integer_convolution(node)) return false;
    const auto* op = node.as<ops::IntegerProduct>();
    Values inputs = node.inputs();
    inputs[0] = rewriter.emit(ops::DequantizeLinear{*op->input}, {inputs[0]});
    inputs[1] = rewriter.constant(op->factors.applied_to(*inputs[1]->constant()));
    return Rewriter::replace(node, rewriter.emit(op->product, inputs));
  };
  quick_rewrite(graph, std::array<Pattern, 1>{{{"unwrap_integer_convolution", unwrap}}});
  return names;
}

void finish_int8(Graph& graph, const std::set<std::string>& convolutions) {
  for_each_graph(graph, round_after_moves);
  const auto mark = [&](Node& node, Rewriter& rewriter) {
    const auto* op = node.as<Rearranged>();
    if (!op || op->is_integer || !op->op.is<ops::Conv>() || !convolutions.contains(node.name()) ||
        !node.input(0)->made_by<ops::DequantizeLinear>() || !node.input(1)->constant() ||
        !node.inputs().back()->constant())
      return false;
    Rearranged integer = *op;
    integer.is_integer = true;
    return Rewriter::replace(node, rewriter.emit(integer, node.inputs()));
  };
  rewrite(graph,
          std::array<Pattern, 2>{{{"mark_integer_convolution", mark}, {"quantize_embeddings", quantize_embeddings}}});
}

}  // namespace thaw::exporting
