#include "cpu/operators/convolution.h"

namespace thaw::cpu {

std::unique_ptr<Convolution> make_convolution(const ConvShape& shape, Activation activation, bool allow_winograd) {
  // With a vector of outputs for each input, the groups are better off as products.
  if (shape.groups == shape.inputs && shape.groups > 1 &&
      shape.outputs / shape.groups < std::max<int64_t>(lanes(), 2)) {
    return make_depthwise(shape, std::move(activation));
  }
  std::optional<WinogradForm> best;
  int64_t least = product_cycles(shape.windows.output_pixels(), shape.windows.taps() * shape.inputs, shape.outputs);
  for (const WinogradForm form : kWinogradForms) {
    const std::optional<int64_t> cycles = winograd_cycles(shape, form);
    if (allow_winograd && cycles && *cycles < least) {
      best = form;
      least = *cycles;
    }
  }
  return best ? make_winograd(shape, std::move(activation), *best) : make_direct(shape, std::move(activation));
}

}  // namespace thaw::cpu
