#include <limits>

#include "frontends/tensorflow/translate/table.h"
#include "ops/movement.h"
#include "ops/suppression.h"

namespace thaw::tf {
namespace {

/// Each version of the op has one more input than the one before.
Results suppress(Context& c) {
  const auto given_or = [&](size_t index, float otherwise) {
    return index < c.input_count() ? c.input(index) : c.constant(scalar_tensor(otherwise));
  };
  const Expr most_kept = c.input(2);
  Exprs kept = emit_all(ops::NonMaxSuppression{},
                        {c.input(0), c.input(1), most_kept, given_or(3, c.attrs().real("iou_threshold", 0.5F)),
                         given_or(4, std::numeric_limits<float>::lowest()), given_or(5, 0)});
  const Expr count = cast(dim_of(kept[0], 0), DType::Int32);
  if (c.attrs().flag("pad_to_max_output_size", false)) {
    const Expr amounts = reshape(stack({count.scalar(0), most_kept - count}), {1, 2});
    for (Expr& result : kept) result = emit(ops::Pad{}, {result, amounts});
  }
  return c.op() == "NonMaxSuppressionV5" ? Exprs{kept[0], kept[1], count} : Exprs{kept[0], count};
}

}  // namespace

void add_detection_ops(Table& table) {
  table.add("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5",
            suppress);
  table.add("CombinedNonMaxSuppression", [](Context& c) {
    return emit_all(
        ops::CombinedSuppression{c.attrs().flag("pad_per_class", false), c.attrs().flag("clip_boxes", true)},
        c.inputs(0, 6));
  });
}

}  // namespace thaw::tf
