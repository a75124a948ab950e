#include "ops/lookup.h"

#include <algorithm>

#include "core/work_meter.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

constexpr auto kKeyTypes = kIndices | Types<std::string>{};

}  // namespace

OutputTypes FindKey::infer(const Operands& in) {
  require_same_dtype(in[0], in[1]);
  return {in[0].with_dtype(DType::Int64)};
}

void FindKey::evaluate(Inputs in, Outputs out) {
  const int64_t steps = search_steps(in[1].size());
  WorkMeter meter;
  dispatch(kKeyTypes, in[0].dtype(), [&]<class T>() {
    const std::span<const T> keys = in[1].values<T>();
    std::ranges::transform(in[0].values<T>(), out[0].data<int64_t>(), [&](const T& wanted) {
      meter.count(steps * work_to_read(wanted));
      const auto found = std::ranges::lower_bound(keys, wanted);
      return (found != keys.end() && *found == wanted ? found : keys.end()) - keys.begin();
    });
  });
}

Ints ascending_order(const Tensor& keys) {
  Ints order = iota(keys.size());
  WorkMeter meter;
  dispatch(kKeyTypes, keys.dtype(), [&]<class T>() {
    std::ranges::stable_sort(order, [&meter, all = keys.data<T>()](int64_t a, int64_t b) {
      meter.count(work_to_read(all[a]));
      return all[a] < all[b];
    });
  });
  return order;
}

}  // namespace thaw::ops
