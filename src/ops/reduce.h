#pragma once

#include "graph/op.h"

namespace thaw::ops {

/// (x, axes). No axes means no reduction. On bool, Min is "all" and Max is "any". Max and Min pass NaN on.
struct Reduce {
  enum class Kind : std::uint8_t { Sum, Mean, Prod, Max, Min };
  static constexpr std::string_view kName = "Reduce";
  Kind kind;
  bool keep_dims = false;

  std::string_view name() const;
  OutputTypes infer(const Operands& in) const;
  std::optional<Dims> track(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Reduce&) const = default;
};

/// (x, axis): the index of the first largest or smallest element. NaN is skipped.
struct ArgExtreme {
  static constexpr std::string_view kName = "ArgExtreme";
  bool largest = true;
  DType dtype = DType::Int64;

  std::string_view name() const { return largest ? "ArgMax" : "ArgMin"; }
  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const ArgExtreme&) const = default;
};

/// (x, axis): running sums or products.
struct Cumulative {
  static constexpr std::string_view kName = "Cumulative";
  bool product = false;
  bool exclusive = false;
  bool reverse = false;

  std::string_view name() const { return product ? "Cumprod" : "Cumsum"; }
  static OutputTypes infer(const Operands& in) { return {in[0].without_content()}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const Cumulative&) const = default;
};

/// (x, k) -> (values, int32 indices) along the last axis, largest first. Equal values keep their order.
struct TopK {
  static constexpr std::string_view kName = "TopK";

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
