#pragma once

#include <string>

#include "graph/op.h"

namespace thaw::ops {

/// (records, a default for each column) -> the columns, in the records' shape and the defaults' dtypes. A column whose
/// default is empty must be in every record.
struct DecodeCsv {
  static constexpr std::string_view kName = "DecodeCsv";
  char delimiter = ',';
  bool heeds_quotes = true;
  /// It counts as an empty field.
  std::string missing;
  /// The columns to read, in ascending order. None stands for all.
  Ints selected;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
  bool operator==(const DecodeCsv&) const = default;
};

}  // namespace thaw::ops
