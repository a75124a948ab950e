#include "ops/conv.h"

#include <algorithm>

#include "core/spending.h"
#include "ops/arithmetic.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

/// The number of output channels, checked against the bias if there is one.
Dim output_channels(const Operands& in, size_t bias_input, const Dim& channels) {
  require_same_dtype(in[0], in[1]);
  if (in.size() <= bias_input) return channels;
  require_same_dtype(in[0], in[bias_input]);
  return agreed(channels, in[bias_input].dims_of_rank(1)[0], "output channels");
}

void check_groups(const Dim& channels, const Dim& per_group, const Dim& filters, int64_t groups) {
  if (!channels.is_number() || !per_group.is_number()) return;
  const int64_t found = per_group == 0 ? 0 : channels.number() / per_group.number();
  if (found > 0 && channels == per_group * (groups == 0 ? found : groups) && !conflict(floor_mod(filters, found), 0))
    return;
  throw ChannelMismatch(
      text("the input has {} channels, but the weights take {}", channels, per_group * std::max<int64_t>(groups, 1)));
}

/// Each pixel starts as the bias.
template <class T>
void start_sums(Inputs in, size_t bias_input, std::vector<Accumulator<T>>& sums) {
  if (in.size() <= bias_input) return std::ranges::fill(sums, 0), void();
  const std::span<const T> bias = in[bias_input].values<T>();
  for (size_t i = 0; i < sums.size(); i += bias.size()) std::ranges::copy(bias, &sums[i]);
}

/// sums[group, filter] += x[group, channel] * weights[channel, group, filter]
template <class T>
void add_tap(const T* x, const T* weights, Accumulator<T>* sums, int64_t groups, int64_t channels, int64_t filters) {
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t group = 0; group < groups; ++group) {
      const Accumulator<T> value = x[group * channels + channel];
      const T* row = weights + (channel * groups + group) * filters;
      for (int64_t f = 0; f < filters; ++f)
        sums[group * filters + f] = wrapping_add(sums[group * filters + f], value * row[f]);
    }
  }
}

}  // namespace

Sliding Conv::sliding(const Shape& x, const Shape& weights) const { return {window, spatial(x), part(weights, 0, -2)}; }

OutputTypes Conv::infer(const Operands& in) const {
  window.validate();
  const int64_t rank = window.rank();
  Dims dims = in[0].dims_of_rank(rank + 2);
  const Dims weights = in[1].dims_of_rank(rank + 2);
  check_groups(dims.back(), weights[rank], weights.back(), groups);
  for (int64_t axis = 0; axis < rank; ++axis)
    dims[axis + 1] = window.resolve(axis, dims[axis + 1], weights[axis]).output;
  dims.back() = output_channels(in, 2, weights.back());
  return {{in[0].dtype, std::move(dims)}};
}

void Conv::evaluate(Inputs in, Outputs out) const {
  const Sliding geometry = sliding(in[0].shape(), in[1].shape());
  const int64_t channels = in[0].shape().back();
  const int64_t per_group = in[1].shape()[window.rank()];
  const int64_t group_count = channels / per_group;
  const int64_t filters = out[0].shape().back();
  const int64_t input_pixels = element_count(geometry.input);
  const int64_t output_pixels = element_count(geometry.output);
  dispatch(kFloats | Types<int32_t>{}, in[0].dtype(), [&]<class T>() {
    std::vector<Accumulator<T>> sums(filters);
    std::vector<Sliding::Tap> taps;
    for (int64_t pixel = 0; pixel < out[0].size() / filters; ++pixel) {
      start_sums<T>(in, 2, sums);
      geometry.taps_at(pixel % output_pixels, taps);
      count_work(std::ssize(taps) * per_group * filters);
      const T* image = in[0].data<T>() + pixel / output_pixels * input_pixels * channels;
      for (const auto& tap : taps) {
        add_tap(image + tap.pixel * channels, in[1].data<T>() + tap.kernel * per_group * filters, sums.data(),
                group_count, per_group, filters / group_count);
      }
      std::ranges::copy(sums, out[0].data<T>() + pixel * filters);
    }
  });
}

Sliding ConvTranspose::sliding(const Shape& output, const Shape& weights) const {
  return {window, spatial(output), part(weights, 0, -2)};
}

OutputTypes ConvTranspose::infer(const Operands& in) const {
  window.validate();
  const int64_t rank = window.rank();
  const Dims x = in[0].dims_of_rank(rank + 2);
  const Dims weights = in[1].dims_of_rank(rank + 2);
  const Dim channels = agreed(x.back(), weights.back(), "input channels");
  require(groups > 0 && !conflict(floor_mod(channels, groups), 0), "{} channels make no {} groups", channels, groups);

  Dims dims = growth ? x : in.elements(2, rank + 2);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim& size = dims[axis + 1];
    size = (growth ? size * window.strides[axis] + (*growth)[axis] : size).as_size();
    require(size.is_nonnegative() && !conflict(window.resolve(axis, size, weights[axis]).output, x[axis + 1]),
            "an output of size {} does not fit an input of size {}", size, x[axis + 1]);
  }
  dims[0] = agreed(x[0], dims[0], "batch size");
  const Dim filters = output_channels(in, bias_input(), weights[rank] * groups);
  dims.back() = growth ? filters : agreed(filters, dims.back(), "output channels");
  return {{in[0].dtype, std::move(dims)}};
}

void ConvTranspose::evaluate(Inputs in, Outputs out) const {
  const Sliding geometry = sliding(out[0].shape(), in[1].shape());
  const int64_t channels = in[0].shape().back();
  const int64_t filters = out[0].shape().back();
  const int64_t group_channels = channels / groups;
  const int64_t group_filters = filters / groups;
  const int64_t input_pixels = element_count(geometry.output);
  dispatch(kFloats, in[0].dtype(), [&]<class T>() {
    std::vector<double> sums(out[0].size() / out[0].shape()[0]);
    std::vector<Sliding::Tap> taps;
    for (int64_t item = 0; item < out[0].shape()[0]; ++item) {
      start_sums<T>(in, bias_input(), sums);
      for (int64_t pixel = 0; pixel < input_pixels; ++pixel) {
        geometry.taps_at(pixel, taps);
        count_work(std::ssize(taps) * filters * (group_channels + 1));
        for (const auto& tap : taps) {
          for (int64_t f = 0; f < filters; ++f) {
            const int64_t first = f / group_filters * group_channels;
            const T* x = in[0].data<T>() + (item * input_pixels + pixel) * channels + first;
            const T* w = in[1].data<T>() + (tap.kernel * group_filters + f % group_filters) * channels + first;
            double& sum = sums[tap.pixel * filters + f];
            for (int64_t c = 0; c < group_channels; ++c) sum += double{x[c]} * w[c];
          }
        }
      }
      std::ranges::copy(sums, out[0].data<T>() + item * std::ssize(sums));
    }
  });
}

OutputTypes Pool::infer(const Operands& in) const {
  window.validate();
  require(kind == Kind::Max || is_float(in[0].dtype), "cannot average {}", in[0].dtype);
  element_count(kernel);  // Refuses a window whose taps cannot be counted.
  Dims dims = in[0].dims_of_rank(window.rank() + 2);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    require(std::max(window.before[axis], window.after[axis]) < kernel[axis] && kernel[axis] < (1 << 30),
            "a window of {} must be larger than its padding", kernel[axis]);
    dims[axis + 1] = window.resolve(axis, dims[axis + 1], kernel[axis]).output;
  }
  return {{in[0].dtype, std::move(dims)}};
}

void Pool::evaluate(Inputs in, Outputs out) const {
  const Sliding geometry = sliding(in[0].shape());
  const int64_t channels = in[0].shape().back();
  const int64_t input_pixels = element_count(geometry.input);
  const int64_t output_pixels = element_count(geometry.output);
  dispatch(kReals, in[0].dtype(), [&]<class T>() {
    std::vector<Sliding::Tap> taps;
    for (int64_t pixel = 0; pixel < out[0].size() / channels; ++pixel) {
      geometry.taps_at(pixel % output_pixels, taps);
      count_work(std::ssize(taps) * channels);
      const T* image = in[0].data<T>() + pixel / output_pixels * input_pixels * channels;
      const T first = zero_padded && std::ssize(taps) < element_count(kernel) ? T{0} : start<T>();
      for (int64_t c = 0; c < channels; ++c) {
        T largest = first;
        double sum = 0;
        for (const auto& tap : taps) {
          largest = std::max(largest, image[tap.pixel * channels + c]);
          sum += image[tap.pixel * channels + c];
        }
        out[0].data<T>()[pixel * channels + c] =
            kind == Kind::Max || taps.empty() ? largest : static_cast<T>(sum / std::ssize(taps));
      }
    }
  });
}

Pool FedMaxPool::with(const Ints& kernel, const Ints& strides) const {
  for (const Ints& sizes : {kernel, strides}) {
    require(sizes.size() == 4 && sizes[0] == 1 && sizes[3] == 1, "the fed window {} must span only height and width",
            sizes);
  }
  Pool pool{Pool::Kind::Max, spatial(kernel), Window::plain(2)};
  pool.window.strides = spatial(strides);
  pool.window.same = same;
  return pool;
}

OutputTypes FedMaxPool::infer(const Operands& in) const {
  if (in.value(1) && in.value(2)) return with(*in.ints(1), *in.ints(2)).infer(in);
  const Dims x = in[0].dims_of_rank(4);
  return {{in[0].dtype, Dims{x[0], Dim::unknown(), Dim::unknown(), x[3]}}};
}

}  // namespace thaw::ops
