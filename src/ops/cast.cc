#include <cstring>

#include "ops/elementwise.h"
#include "ops/rules.h"

namespace thaw::ops {

OutputTypes Cast::infer(const Operands& in) const {
  require(in[0].dtype == to || (is_plain(in[0].dtype) && is_plain(to)), "cannot cast {} to {}", in[0].dtype, to);
  return {in[0].with_dtype(to)};
}

OutputTypes Bitcast::infer(const Operands& in) const {
  require(is_plain(in[0].dtype) && is_plain(to) && to != DType::Bool, "cannot reinterpret {} as {}", in[0].dtype, to);
  const auto from_size = static_cast<int64_t>(element_size(in[0].dtype));
  const auto to_size = static_cast<int64_t>(element_size(to));
  if (!in[0].has_rank() || from_size == to_size) return {in[0].with_dtype(to)};
  if (from_size > to_size) return {{to, joined(*in[0].dims, {from_size / to_size})}};
  agreed(in[0].dim(-1), to_size / from_size, "the parts of an element");
  return {{to, part(*in[0].dims, 0, -1)}};
}

void Bitcast::evaluate(Inputs in, Outputs out) {
  std::memcpy(out[0].bytes().data(), in[0].bytes().data(), in[0].bytes().size());
}

}  // namespace thaw::ops
