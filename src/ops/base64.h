#pragma once

#include "graph/op.h"

// Base64 in the alphabet for the web, which has - and _ for + and /.
namespace thaw::ops {

struct EncodeBase64 {
  static constexpr std::string_view kName = "EncodeBase64";
  bool pads = false;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const EncodeBase64&) const = default;
};

/// The padding may be left out.
struct DecodeBase64 {
  static constexpr std::string_view kName = "DecodeBase64";

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::ops
