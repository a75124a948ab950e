#include "backends/cpu/kernels/wide_lines.h"

#include <algorithm>
#include <array>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/wide_lines.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace thaw::cpu::HWY_NAMESPACE {
namespace {

template <class Tag, class T>
HWY_INLINE auto load_widened(Tag tag, const T* items) {
  if constexpr (std::is_same_v<T, hn::TFromD<Tag>>) {
    return hn::LoadU(tag, items);
  } else {
    return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, Tag>(), items));
  }
}

/// `step` takes two vectors of Total, and `neutral` changes nothing under it.
template <class Total, class T, class Step>
HWY_INLINE Total fold_line(const T* line, int64_t size, T neutral, const Step& step) {
  const hn::ScalableTag<Total> tag;
  constexpr int64_t kCount = hn::MaxLanes(hn::ScalableTag<Total>());
  // Four totals, so that the steps need not wait for each other.
  auto a = hn::Set(tag, neutral);
  auto b = a;
  auto c = a;
  auto d = a;
  int64_t i = 0;
  for (; i + 4 * kCount <= size; i += 4 * kCount) {
    a = step(a, load_widened(tag, line + i));
    b = step(b, load_widened(tag, line + i + kCount));
    c = step(c, load_widened(tag, line + i + 2 * kCount));
    d = step(d, load_widened(tag, line + i + 3 * kCount));
  }
  for (; i + kCount <= size; i += kCount) a = step(a, load_widened(tag, line + i));
  std::array<T, kCount> last;
  last.fill(neutral);
  std::copy(line + i, line + size, last.begin());
  a = step(step(a, b), step(c, step(d, load_widened(tag, last.data()))));

  std::array<Total, kCount> lanes;
  hn::StoreU(a, tag, lanes.data());
  for (int64_t lane = 1; lane < kCount; ++lane) a = step(a, hn::Set(tag, lanes[lane]));
  return hn::GetLane(a);
}

template <class T>
HWY_INLINE T combine_line(Combination combination, const T* line, int64_t size) {
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  using Limits = std::numeric_limits<T>;
  const auto unless_nan = [](Vector x, Vector otherwise) THAW_INLINE {
    if constexpr (Limits::has_quiet_NaN) return hn::IfThenElse(hn::IsNaN(x), x, otherwise);
    return otherwise;
  };
  const auto larger = [&](Vector a, Vector b) THAW_INLINE { return unless_nan(b, hn::IfThenElse(a < b, b, a)); };
  const auto smaller = [&](Vector a, Vector b) THAW_INLINE { return unless_nan(b, hn::IfThenElse(b < a, b, a)); };
  if (combination == Combination::Max)
    return fold_line<T, T>(line, size, Limits::has_infinity ? -Limits::infinity() : Limits::lowest(), larger);
  if (combination == Combination::Min)
    return fold_line<T, T>(line, size, Limits::has_infinity ? Limits::infinity() : Limits::max(), smaller);
  if constexpr (std::is_integral_v<T>) {
    // Without a sign, so that scalar code may wrap around too.
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<T>(fold_line<Unsigned, Unsigned>(reinterpret_cast<const Unsigned*>(line), size, 0,
                                                        [](auto a, auto b) THAW_INLINE { return a + b; }));
  } else {
    return fold_line<T, T>(line, size, 0, [](Vector a, Vector b) THAW_INLINE { return a + b; });
  }
}

}  // namespace

double combine_doubles(Combination combination, const double* line, int64_t size) {
  return combine_line(combination, line, size);
}

std::int32_t combine_integers(Combination combination, const std::int32_t* line, int64_t size) {
  return combine_line(combination, line, size);
}

double product_of_floats(const float* line, int64_t size) {
  return fold_line<double>(line, size, 1.F, [](auto a, auto b) THAW_INLINE { return a * b; });
}

}  // namespace thaw::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace thaw::cpu {

HWY_EXPORT(combine_doubles);
HWY_EXPORT(combine_integers);
HWY_EXPORT(product_of_floats);

double combine_doubles(Combination combination, const double* line, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(combine_doubles)(combination, line, size);
}

std::int32_t combine_integers(Combination combination, const std::int32_t* line, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(combine_integers)(combination, line, size);
}

double product_of_floats(const float* line, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(product_of_floats)(line, size);
}

}  // namespace thaw::cpu
#endif
