#include <algorithm>

#include "backends/cpu/plan/fused_ops.h"
#include "backends/cpu/plan/patterns.h"
#include "ops/conv.h"
#include "ops/expr.h"
#include "runtime/machine.h"

namespace thaw::cpu {
namespace {

/// Each picture gets nodes of its own.
constexpr int64_t kLargestBatch = 256;
constexpr int64_t kMostNodes = 1 << 14;

int64_t floats_in(const Value* value) { return element_count(*value->type.shape()); }

/// Whether the node is a convolution with so much to do for one picture that it gains nothing from a batch.
bool is_large_convolution(const Node& node) {
  const auto* fused = node.as<FusedProduct>();
  if (!fused || fused->has_residual || !fused->product.as<ops::Conv>()) return false;
  if (!node.input(0)->type.shape() || !node.output()->type.shape()) return false;
  const int64_t batch = node.output()->type.dim(0).number();
  return batch > 1 && batch <= kLargestBatch && floats_in(node.output()) / batch >= runtime::cache_floats() / 2;
}

bool leads_on(const Node& node) {
  return is_large_convolution(node) && node.output()->has_one_reader() &&
         is_large_convolution(*node.output()->uses()[0].node) && node.output()->uses()[0].input == 0;
}

}  // namespace

// g(f(batch))  ->  Concat(g(f(picture 0)), g(f(picture 1)), ...), where the tensors of one picture stay in the third
// cache and those of the batch would not.
bool run_picture_by_picture(Node& last, Rewriter& rewriter) {
  if (!is_large_convolution(last) || leads_on(last)) return false;
  std::vector<const Node*> chain{&last};
  while (leads_on(chain.back()->input(0)->producer())) chain.push_back(&chain.back()->input(0)->producer());
  std::ranges::reverse(chain);

  Value* batch = chain[0]->input(0);
  if (std::ssize(chain) * batch->type.dim(0).number() > kMostNodes) return false;
  int64_t inner = 0;
  int64_t largest = 0;
  for (const Node* node : std::span(chain).subspan(1)) {
    inner += floats_in(node->input(0));
    largest = std::max(largest, floats_in(node->input(0)));
  }
  // The two ends are copied.
  if (largest < 16 * runtime::cache_floats() || inner < 8 * (floats_in(batch) + floats_in(last.output()))) return false;

  ops::Exprs pictures = split(ops::Expr(rewriter, batch), 0, batch->type.dim(0).number());
  for (ops::Expr& picture : pictures) {
    for (const Node* node : chain) {
      Values inputs = node->inputs();
      inputs[0] = picture.value();
      rewriter.set_provenance(node->provenance());
      picture = picture.with(rewriter.emit(node->op(), inputs));
    }
  }
  return Rewriter::replace(last, concat(pictures, 0).value());
}

}  // namespace thaw::cpu
