#pragma once

#include "backends/fusion/fused_ops.h"
#include "ops/gather.h"
#include "ops/segment.h"

// The CPU's fused ops that spare a large tensor between two ops, and are not float32 throughout.
namespace thaw::cpu {

/// (inputs...): a Pointwise that casts its inputs to float32, and its result to `dtype`.
struct MixedPointwise {
  static constexpr std::string_view kName = "Pointwise";
  static constexpr bool kTakesHalves = true;
  fusion::Pointwise pointwise;
  DType dtype = DType::Float32;

  std::string describe() const { return text("{} {}", pointwise.describe(), dtype); }
  OutputTypes infer(const Operands& in) const { return {fusion::Pointwise::infer(in)[0].with_dtype(dtype)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const MixedPointwise&) const = default;
};

/// (table, rows[n], weights[n, 1] if `weighted`, ids[n], a count if the reduction has one): the reduction of those rows
/// of the table, each times its weight. That is an embedding bag, or the product of a sparse matrix and a dense one.
struct GatherAndReduce {
  static constexpr std::string_view kName = "GatherAndReduce";
  ops::SegmentReduce reduction;
  bool weighted = false;

  size_t ids_input() const { return weighted ? 3 : 2; }

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const GatherAndReduce&) const = default;
};

/// (int64 labels[..., 1], on, off) -> [..., depth], which is `on` where the column is the label.
struct OneHot {
  static constexpr std::string_view kName = "OneHot";
  static constexpr bool kTakesHalves = true;
  int64_t depth = 1;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const OneHot&) const = default;
};

/// (table, starts[..., 1], lengths[..., 1], columns[width], padding) -> [..., width, the table's other axes]: runs of
/// the table's rows, which are cut to the width or filled up with the row `padding`. That makes a ragged tensor dense.
/// All but the table are int64, and of the columns only their number counts.
struct GatherRuns {
  static constexpr std::string_view kName = "GatherRuns";
  static constexpr bool kTakesHalves = true;

  static OutputTypes infer(const Operands& in);
  static void evaluate(Inputs in, Outputs out);
};

/// A Gather that copies strings itself. The common way to move strings first makes a table of all of them.
struct GatherStrings {
  static constexpr std::string_view kName = "GatherStrings";
  ops::Gather gather;

  OutputTypes infer(const Operands& in) const { return gather.infer(in); }
  void evaluate(Inputs in, Outputs out) const { gather.evaluate(in, out); }
  bool operator==(const GatherStrings&) const = default;
};

}  // namespace thaw::cpu
