#include "ops/patches.h"

#include "core/spending.h"
#include "ops/conv.h"

namespace thaw::ops {
namespace {

Type pooled_type(const Ints& kernel, const Window& window, const Operands& in) {
  return Pool{Pool::Kind::Max, kernel, window}.infer(in).front();
}

/// Calls `action(output pixel, where its image starts in x, its taps)` for each of `pixels` windows.
template <class Action>
void for_each_window(const Sliding& sliding, int64_t pixels, int64_t channels, const Action& action) {
  const int64_t per_image = element_count(sliding.output);
  const int64_t image_size = element_count(sliding.input) * channels;
  std::vector<Sliding::Tap> taps;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    sliding.taps_at(pixel % per_image, taps);
    count_work(std::ssize(taps) * channels);
    action(pixel, pixel / per_image * image_size, taps);
  }
}

}  // namespace

OutputTypes Patches::infer(const Operands& in) const {
  in[1].dims_of_rank(0);
  Type type = pooled_type(kernel, window, in);
  type.dims->insert(type.dims->end() - 1, element_count(kernel));
  return {type};
}

void Patches::evaluate(Inputs in, Outputs out) const {
  if (out[0].size() == 0) return;
  const int64_t channels = in[0].shape().back();
  const int64_t patch_size = element_count(kernel) * channels;
  Tensor padding = uninitialized(in[1].dtype(), {patch_size});
  for (int64_t i = 0; i < patch_size; ++i) copy_elements(in[1], 0, padding, i, 1);
  for_each_window({window, spatial(in[0].shape()), kernel}, out[0].size() / patch_size, channels,
                  [&](int64_t pixel, int64_t image, const std::vector<Sliding::Tap>& taps) {
                    const int64_t patch = pixel * patch_size;
                    if (std::ssize(taps) * channels < patch_size) copy_elements(padding, 0, out[0], patch, patch_size);
                    for (const auto& tap : taps) {
                      copy_elements(in[0], image + tap.pixel * channels, out[0], patch + tap.kernel * channels,
                                    channels);
                    }
                  });
}

OutputTypes ArgMaxPool::infer(const Operands& in) const {
  return {pooled_type(kernel, window, in).with_dtype(DType::Int64)};
}

void ArgMaxPool::evaluate(Inputs in, Outputs out) const {
  if (out[0].size() == 0) return;
  const int64_t channels = in[0].shape().back();
  dispatch(kReals, in[0].dtype(), [&]<class T>() {
    const T* x = in[0].data<T>();
    for_each_window({window, spatial(in[0].shape()), kernel}, out[0].size() / channels, channels,
                    [&](int64_t pixel, int64_t image, const std::vector<Sliding::Tap>& taps) {
                      require(!taps.empty(), "a window lies wholly in the padding");
                      for (int64_t channel = 0; channel < channels; ++channel) {
                        int64_t best = -1;
                        for (const auto& tap : taps) {
                          const int64_t at = image + tap.pixel * channels + channel;
                          if (best < 0 || x[best] < x[at]) best = at;
                        }
                        out[0].data<int64_t>()[pixel * channels + channel] = best;
                      }
                    });
  });
}

}  // namespace thaw::ops
