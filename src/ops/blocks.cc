#include "ops/blocks.h"

#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

Dim divided(const Dim& size, const Dim& block) {
  require(!block.is_number() || block.number() > 0, "the block size {} is not positive", block);
  require(!conflict(floor_mod(size, block), 0), "a size of {} is no multiple of the block size {}", size, block);
  return floor_div(size, block).as_size();
}

/// Calls `copy(shape, in space, in batch)` for each position within the block, with the pixels that have that position.
template <class Copy>
void for_each_phase(const Shape& space, const Shape& batch, const Ints& block, const Ints& margins, const Copy& copy) {
  if (element_count(space) == 0) return;
  const Ints space_strides = strides_of(space);
  const Ints batch_strides = strides_of(batch);
  Ints phase(block.size());
  int64_t first_item = 0;
  do {
    Shape shape = space;
    Layout in_space{space_strides};
    Layout in_batch{batch_strides, first_item * batch_strides[0]};
    for (size_t i = 0; i < block.size(); ++i) {
      const int64_t skipped = std::max<int64_t>(ceil_div(margins[2 * i] - phase[i], block[i]), 0);
      const int64_t start = skipped * block[i] + phase[i] - margins[2 * i];
      shape[i + 1] = std::max<int64_t>(ceil_div(space[i + 1] - start, block[i]), 0);
      in_space.offset += start * space_strides[i + 1];
      in_space.strides[i + 1] *= block[i];
      in_batch.offset += skipped * batch_strides[i + 1];
    }
    copy(shape, in_space, in_batch);
    first_item += space[0];
  } while (next_index(phase, block));
}

/// Swaps the two middle axes of [outer, first, second, inner].
void swap_middle(const Tensor& from, Tensor& to, int64_t first, int64_t second, int64_t inner) {
  const int64_t slab = first * second * inner;
  gather_block({from.size() / slab, second, first, inner}, from, {{slab, inner, second * inner, 1}}, to);
}

}  // namespace

OutputTypes SpaceToBatch::infer(const Operands& in) {
  const std::optional<Dims> block = in.sizes(1);
  if (!block || !in[0].has_rank()) return {with_unknown_sizes(in[0])};
  require_rank_at_least(in[0], std::ssize(*block) + 1);
  const Dims paddings = in.elements(2, 2 * std::ssize(*block));
  in.sizes(2);  // Refuses a negative padding.
  Dims dims = *in[0].dims;
  dims[0] = dims[0] * product(*block);
  for (size_t i = 0; i < block->size(); ++i) {
    dims[i + 1] = divided(dims[i + 1] + paddings[2 * i] + paddings[2 * i + 1], (*block)[i]);
  }
  return {{in[0].dtype, std::move(dims)}};
}

void SpaceToBatch::evaluate(Inputs in, Outputs out) {
  fill_with_zeros(out[0]);
  for_each_phase(in[0].shape(), out[0].shape(), to_ints(in[1]), to_ints(in[2]),
                 [&](const Shape& shape, const Layout& space, const Layout& batch) {
                   copy_block(shape, in[0], space, out[0], batch);
                 });
}

OutputTypes BatchToSpace::infer(const Operands& in) {
  const std::optional<Dims> block = in.sizes(1);
  if (!block || !in[0].has_rank()) return {with_unknown_sizes(in[0])};
  require_rank_at_least(in[0], std::ssize(*block) + 1);
  const Dims crops = in.elements(2, 2 * std::ssize(*block));
  in.sizes(2);  // Refuses a negative crop.
  Dims dims = *in[0].dims;
  dims[0] = divided(dims[0], product(*block));
  for (size_t i = 0; i < block->size(); ++i) {
    dims[i + 1] = (dims[i + 1] * (*block)[i] - crops[2 * i] - crops[2 * i + 1]).as_size();
    require(dims[i + 1].is_nonnegative(), "the crops are larger than axis {}", i + 1);
  }
  return {{in[0].dtype, std::move(dims)}};
}

void BatchToSpace::evaluate(Inputs in, Outputs out) {
  for_each_phase(out[0].shape(), in[0].shape(), to_ints(in[1]), to_ints(in[2]),
                 [&](const Shape& shape, const Layout& space, const Layout& batch) {
                   copy_block(shape, in[0], batch, out[0], space);
                 });
}

OutputTypes SpaceToDepth::infer(const Operands& in) const {
  const Dims x = in[0].dims_of_rank(4);
  return {{in[0].dtype, Dims{x[0], divided(x[1], block), divided(x[2], block), x[3] * block * block}}};
}

void SpaceToDepth::evaluate(Inputs in, Outputs out) const {
  swap_middle(in[0], out[0], block, out[0].shape()[2], block * in[0].shape()[3]);
}

OutputTypes DepthToSpace::infer(const Operands& in) const {
  const Dims x = in[0].dims_of_rank(4);
  return {{in[0].dtype, Dims{x[0], x[1] * block, x[2] * block, divided(divided(x[3], block), block)}}};
}

void DepthToSpace::evaluate(Inputs in, Outputs out) const {
  swap_middle(in[0], out[0], in[0].shape()[2], block, block * out[0].shape()[3]);
}

}  // namespace thaw::ops
