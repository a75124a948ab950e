#include "text/tokenizers/trim.h"

#include "ops/rules.h"
#include "ops/string_kernels.h"

namespace thaw::tokenizers {
namespace {

/// How many values each segment keeps.
Ints shares_of(int64_t budget, Ints lengths) {
  Ints ascending = lengths;
  std::ranges::sort(ascending);
  int64_t unserved = std::ssize(lengths);
  for (const int64_t length : ascending) {
    if (length > budget / unserved) break;
    budget -= length;
    if (--unserved == 0) return lengths;
  }
  // The segments that are too long get the same number of whole rounds, and the first ones a last turn.
  const int64_t rounds = budget / unserved;
  int64_t last_turns = budget % unserved;
  for (int64_t& length : lengths) {
    if (length > rounds) length = rounds + (last_turns-- > 0 ? 1 : 0);
  }
  return lengths;
}

}  // namespace

OutputTypes RoundRobin::infer(const Operands& in) {
  Dim count = in[1].dims_of_rank(1)[0];
  OutputTypes types;
  for (size_t i = 1; i < in.size(); ++i) {
    count = ops::agreed(count, in[i].dims_of_rank(1)[0], "row splits");
    types.push_back({DType::Bool, unknown_dims(1)});
  }
  types.insert(types.end(), in.size() - 1, {DType::Int64, Dims{count}});
  return types;
}

void RoundRobin::evaluate(Inputs in, Outputs out) {
  const int64_t budget = to_int(in[0]);
  require(budget >= 0, "the length to trim to is negative: {}", budget);
  const size_t segments = in.size() - 1;
  std::vector<Ints> splits;
  for (size_t i = 0; i < segments; ++i) {
    const Ints unchecked = to_ints(in[i + 1]);
    splits.push_back(ops::row_splits(in[i + 1], unchecked.empty() ? 0 : unchecked.back()));
    out[i] = Tensor(DType::Bool, {splits[i].back()});
    *out[segments + i].data<int64_t>() = 0;
  }
  for (size_t row = 0; row + 1 < splits[0].size(); ++row) {
    count_work(std::ssize(splits));
    Ints lengths;
    for (const Ints& each : splits) lengths.push_back(each[row + 1] - each[row]);
    const Ints shares = shares_of(budget, std::move(lengths));
    for (size_t i = 0; i < segments; ++i) {
      std::fill_n(out[i].data<bool>() + splits[i][row], shares[i], true);
      auto* kept = out[segments + i].data<int64_t>();
      kept[row + 1] = kept[row] + shares[i];
    }
  }
}

}  // namespace thaw::tokenizers
