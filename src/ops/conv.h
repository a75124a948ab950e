#pragma once

#include <limits>

#include "graph/op.h"
#include "ops/window.h"

namespace thaw::ops {

/// A convolution's input has other channels than its weights take, as when a picture is fed channels-first.
struct ChannelMismatch : Error {
  using Error::Error;
};

/// (x[batch, spatial..., in], weights[spatial..., in / groups, out]) and an optional bias[out].
/// A depthwise convolution has one group for each input channel.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  Window window;
  /// 0 where only the shapes tell: then it is x's channels over the weights' input channels.
  int64_t groups = 0;

  Sliding sliding(const Shape& x, const Shape& weights) const;

  std::string describe() const { return window.describe(); }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Conv&) const = default;
};

/// The transpose of the Conv with this window that leads from the output's shape to x's.
/// (x[batch, spatial..., in], weights[spatial..., out / groups, in]), then the output's shape unless there is `growth`,
/// then an optional bias[out].
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  Window window;
  int64_t groups = 1;
  /// Each spatial size of the output is input * stride + growth.
  std::optional<Ints> growth;

  size_t bias_input() const { return growth ? 2 : 3; }
  /// That of the forward convolution: its input is this op's output.
  Sliding sliding(const Shape& output, const Shape& weights) const;

  std::string describe() const { return window.describe(); }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ConvTranspose&) const = default;
};

/// Over the spatial axes of x[batch, spatial..., channels]. Padding takes no part in a maximum or an average.
/// A maximum skips NaN.
struct Pool {
  enum class Kind : std::uint8_t { Max, Average };
  static constexpr std::string_view kName = "Pool";
  Kind kind;
  Ints kernel;
  Window window;
  /// The padding counts as zeros, for a maximum of an x that is nowhere negative. Only a window of NaN can tell.
  bool zero_padded = false;

  Sliding sliding(const Shape& x) const { return {window, spatial(x), kernel}; }
  /// What a maximum starts from. TensorFlow's 2-D kernel takes the lowest finite number, and its others -infinity.
  template <class T>
  T start() const {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity && window.rank() > 2 ? -Limits::infinity() : Limits::lowest();
  }

  std::string_view name() const { return kind == Kind::Max ? "MaxPool" : "AveragePool"; }
  std::string describe() const { return window.describe(); }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Pool&) const = default;
};

/// (x[batch, height, width, channels], kernel[4], strides[4]): a maximum whose window is not known until the run.
struct FedMaxPool {
  static constexpr std::string_view kName = "FedMaxPool";
  bool same = false;

  Pool with(const Ints& kernel, const Ints& strides) const;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const { with(to_ints(in[1]), to_ints(in[2])).evaluate(in, out); }
  bool operator==(const FedMaxPool&) const = default;
};

}  // namespace thaw::ops
