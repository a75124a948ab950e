// Spreads a reference kernel over the threads, where each piece of the result follows from that piece of the inputs.
#include <atomic>

#include "backends/cpu/plan/prepare.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/search.h"
#include "ops/special.h"

namespace thaw::cpu {
namespace {

/// Items [begin, end) of a tensor that is seen as a list of items of this shape.
Tensor piece_of(Tensor tensor, int64_t begin, int64_t end, Shape item = {}) {
  std::byte* start = tensor.bytes().data() + begin * element_count(item) * element_size(tensor.dtype());
  item.insert(item.begin(), end - begin);
  return Tensor::view(tensor.dtype(), std::move(item), start);
}

/// `cut(inputs, begin, end)` gives the inputs for those of the result's items. `cost` is in cycles for one item.
template <class Cut>
KernelPtr kernel_in_pieces(const Request& request, const Shape& item, int64_t cost, Cut cut) {
  const int64_t count = element_count(request.output_shape()) / element_count(item);
  if (request.workers.parts_for(count, cost) <= 1) return nullptr;
  return request.kernel([=, op = request.node.op()](Inputs in, Outputs out, Workers& workers) {
    std::atomic<bool> has_failed = false;
    workers.for_ranges(count, cost, [&](int64_t begin, int64_t end, int) {
      try {
        Tensor result = piece_of(out[0], begin, end, item);
        op.evaluate(pointers_to(cut(in, begin, end)), {&result, 1});
      } catch (const std::exception&) {
        has_failed = true;
      }
    });
    // Tasks must not throw, and the error is to be that of the first element at fault.
    if (has_failed) op.evaluate(in, out);
  });
}

KernelPtr elementwise_in_pieces(const Request& request, int64_t cost) {
  const auto is_whole_or_single = [size = element_count(request.output_shape())](const Type& input) {
    const int64_t own = element_count(*input.shape());
    return own == size || own == 1;
  };
  if (!std::ranges::all_of(request.inputs, is_whole_or_single)) return nullptr;
  return kernel_in_pieces(request, {}, cost, [](Inputs in, int64_t begin, int64_t end) {
    std::vector<Tensor> pieces(in.size());
    for (size_t i = 0; i < in.size(); ++i)
      pieces[i] = in[i].size() == 1 ? in[i].reshaped({}) : piece_of(in[i], begin, end);
    return pieces;
  });
}

KernelPtr arg_extreme_in_pieces(const Request& request) {
  if (!request.inputs[1].is_constant()) return nullptr;
  const Shape x = request.input_shape(0);
  const int64_t axis = normalize_axis(to_int(request.inputs[1].value), std::ssize(x));
  const Shape lines{x[axis], element_count(x, axis + 1, std::ssize(x))};
  return kernel_in_pieces(request, {lines[1]}, 2 * element_count(lines),
                          [lines](Inputs in, int64_t begin, int64_t end) {
                            return std::vector{piece_of(in[0], begin, end, lines), scalar_tensor(int64_t{1})};
                          });
}

KernelPtr search_in_pieces(const Request& request) {
  constexpr int64_t kCyclesOfASearch = 100;
  if (!request.inputs[0].has_rank(1)) return nullptr;
  return kernel_in_pieces(request, {}, kCyclesOfASearch, [](Inputs in, int64_t begin, int64_t end) {
    return std::vector{in[0], piece_of(in[1], begin, end)};
  });
}

}  // namespace

KernelPtr prepare_in_pieces(const Request& request) {
  constexpr int64_t kCyclesOfASpecialFunction = 50;
  const Node& node = request.node;
  if (request.workers.size() == 1 || request.has_empty_input()) return nullptr;
  if (node.is<ops::Unary, ops::Binary, ops::Clamp>()) return elementwise_in_pieces(request, 1);
  // Those of several inputs may iterate for long, and a worker cannot be stopped within a task.
  if (node.is<ops::Special>() && request.inputs.size() == 1)
    return elementwise_in_pieces(request, kCyclesOfASpecialFunction);
  if (node.is<ops::ArgExtreme>()) return arg_extreme_in_pieces(request);
  return node.is<ops::SearchSorted>() ? search_in_pieces(request) : nullptr;
}

}  // namespace thaw::cpu
