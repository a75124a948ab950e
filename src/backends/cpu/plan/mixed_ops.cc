#include "backends/cpu/plan/mixed_ops.h"

#include <algorithm>

#include "ops/indices.h"
#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::cpu {

void MixedPointwise::evaluate(Inputs in, Outputs out) const {
  std::vector<Tensor> floats(in.size());
  for (size_t i = 0; i < in.size(); ++i) floats[i] = converted(in[i], DType::Float32);
  convert(Op(pointwise)(floats)[0], out[0]);
}

OutputTypes GatherAndReduce::infer(const Operands& in) const {
  const Dim rows = ops::agreed(in[1].dims_of_rank(1)[0], in[ids_input()].dims_of_rank(1)[0], "the number of ids");
  if (weighted) ops::agreed(rows, in[2].dims_of_rank(2)[0], "the number of weights");
  Dims dims = *in[0].dims;
  dims[0] = in.size() > ids_input() + 1 ? ops::SegmentReduce::count_from(in, ids_input() + 1) : Dim::unknown();
  return {{in[0].dtype, std::move(dims)}};
}

void GatherAndReduce::evaluate(Inputs in, Outputs out) const {
  const Tensor rows = ops::wide_indices(in[1]);
  for (const int64_t row : rows.values<int64_t>()) ops::checked_index(row, in[0].shape()[0]);
  reduction.reduce({in[0], rows.data<int64_t>(), weighted ? &in[2] : nullptr}, in[ids_input()], out[0]);
}

OutputTypes OneHot::infer(const Operands& in) const {
  return {{in[1].dtype, ops::joined(ops::part(*in[0].dims, 0, -1), {depth})}};
}

void OneHot::evaluate(Inputs in, Outputs out) const {
  ops::gather_block({out[0].size()}, in[2], {{0}}, out[0]);
  for (int64_t row = 0; row < in[0].size(); ++row) {
    const int64_t label = in[0].data<int64_t>()[row];
    if (label >= 0 && label < depth) copy_elements(in[1], 0, out[0], row * depth + label, 1);
  }
}

OutputTypes GatherRuns::infer(const Operands& in) {
  if (!in[0].has_rank() || !in[1].has_rank()) return {{in[0].dtype}};
  require(compatible(in[1].partial_shape(), in[2].partial_shape()), "{} starts do not fit {} lengths", in[1], in[2]);
  const Dims places = ops::joined(ops::part(*in[1].dims, 0, -1), {in[3].dim(0)});
  return {{in[0].dtype, ops::joined(places, ops::part(*in[0].dims, 1))}};
}

void GatherRuns::evaluate(Inputs in, Outputs out) {
  const Tensor& table = in[0];
  const int64_t rows = table.shape()[0];
  const int64_t inner = element_count(table.shape(), 1, table.rank());
  const int64_t width = in[3].size();
  Tensor padding;
  for (int64_t run = 0; run < in[1].size(); ++run) {
    const int64_t start = in[1].data<int64_t>()[run];
    const int64_t length = std::clamp<int64_t>(in[2].data<int64_t>()[run], 0, width);
    if (length > 0) {
      ops::checked_index(ops::checked_index(start, rows) + length - 1, rows);
      copy_elements(table, start * inner, out[0], run * width * inner, length * inner);
    }
    if (length == width) continue;
    if (!padding.has_value()) {
      const int64_t row = ops::checked_index(to_int(in[4]), rows);
      padding = uninitialized(table.dtype(), {width, inner});
      for (int64_t column = 0; column < width; ++column)
        copy_elements(table, row * inner, padding, column * inner, inner);
    }
    copy_elements(padding, 0, out[0], (run * width + length) * inner, (width - length) * inner);
  }
}

}  // namespace thaw::cpu
