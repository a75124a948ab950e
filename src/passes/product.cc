// Matrix products in their plainest form.
#include <set>

#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "passes/match.h"
#include "passes/patterns.h"

namespace thaw::passes {
namespace {

bool has(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

bool repeats(const std::string& labels) { return std::set<char>(labels.begin(), labels.end()).size() < labels.size(); }

template <class Test>
std::string filtered(std::string labels, const Test& test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

/// A tensor whose axes have labels.
struct Labelled {
  Expr value;
  std::string labels;

  Ints axes_of(const std::string& wanted) const {
    Ints axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  Expr sizes_of(const std::string& wanted) const { return gather(shape_of(value), value.ints(axes_of(wanted))); }
  Expr arranged(const std::string& order) const { return transpose(value, axes_of(order)); }

  /// Sums over the axes that `needed` lacks.
  Labelled summed_to(const std::string& needed) const {
    const Ints axes = axes_of(filtered(labels, [&](char label) { return !has(needed, label); }));
    return {reduce(ops::Reduce::Kind::Sum, value, axes),
            filtered(labels, [&](char label) { return has(needed, label); })};
  }

  Expr as_matrices(const std::string& batch, const std::string& rows, const std::string& columns) const {
    const auto size = [&](const std::string& merged) {
      return reduce(ops::Reduce::Kind::Prod, sizes_of(merged), {0}, true);
    };
    const Expr transposed = arranged(batch + rows + columns);
    return rows.size() == 1 && columns.size() == 1
               ? transposed
               : reshape(transposed, concat({sizes_of(batch), size(rows), size(columns)}, 0));
  }
};

// Einsum(a, b)  ->  Transpose(Reshape(MatMul(Reshape(Transpose(a)), Reshape(Transpose(b))))), unless it takes a
// diagonal.
bool einsum_to_matmul(Node& node, Rewriter& rewriter) {
  const auto* einsum = node.as<ops::Einsum>();
  if (!einsum || !node.output()->type.has_rank()) return false;
  Ints ranks;
  for (const Value* input : node.inputs()) ranks.push_back(input->type.rank());
  const ops::Einsum::Labels terms = einsum->labels(ranks);
  const std::string& output = terms.output;
  if (repeats(terms.inputs.front()) || repeats(terms.inputs.back()) || repeats(output)) return false;
  const auto input = [&](size_t i) { return Labelled{{rewriter, node.input(i)}, terms.inputs[i]}; };
  if (ranks.size() == 1) return replace(node, input(0).summed_to(output).arranged(output));

  const Labelled a = input(0).summed_to(output + terms.inputs[1]);
  const Labelled b = input(1).summed_to(output + terms.inputs[0]);
  const std::string batch = filtered(output, [&](char label) { return has(a.labels, label) && has(b.labels, label); });
  const std::string rows = filtered(a.labels, [&](char label) { return !has(b.labels, label); });
  const std::string columns = filtered(b.labels, [&](char label) { return !has(a.labels, label); });
  const std::string inner = filtered(a.labels, [&](char label) { return !has(output, label); });
  Expr result = matmul(a.as_matrices(batch, rows, inner), b.as_matrices(batch, inner, columns));
  if (rows.size() != 1 || columns.size() != 1) {
    const Expr batch_sizes = gather(shape_of(result), result.ints(iota(std::ssize(batch))));
    result = reshape(result, concat({batch_sizes, a.sizes_of(rows), b.sizes_of(columns)}, 0));
  }
  return replace(node, Labelled{result, batch + rows + columns}.arranged(output));
}

// MatMul(Transpose(a), b)  ->  MatMul<transposed>(a, b), where only the last two axes swap.
bool fold_transpose_into_matmul(Node& node, Rewriter& rewriter) {
  if (!node.as<ops::MatMul>()) return false;
  for (size_t side = 0; side < 2; ++side) {
    Values inputs = node.inputs();
    std::optional<Ints> order =
        input_of<ops::Transpose>(inputs[side]) ? constant_ints(inputs[side]->producer().input(1)) : std::nullopt;
    if (!order) continue;
    std::iter_swap(order->end() - 1, order->end() - 2);
    if (*order != iota(std::ssize(*order))) continue;
    ops::MatMul op = *node.as<ops::MatMul>();
    bool& transposes = side == 0 ? op.transpose_a : op.transpose_b;
    transposes = !transposes;
    inputs[side] = input_of<ops::Transpose>(inputs[side]);
    return Rewriter::replace(node, rewriter.emit(op, inputs));
  }
  return false;
}

}  // namespace

std::vector<Pattern> product_patterns() {
  return {{"einsum_to_matmul", einsum_to_matmul}, {"fold_transpose_into_matmul", fold_transpose_into_matmul}};
}

}  // namespace thaw::passes
