// Prints docs/ops.md from the translator table. `make docs` runs it.

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "frontends/tensorflow/opencv/dialect.h"
#include "frontends/tensorflow/translate/table.h"

namespace {

constexpr const char* kPage = R"(# Supported ops

<!-- Written by `make docs` from the translator table. -->

thaw translates these {} TensorFlow op types. Only the ops that the requested outputs need must be among them; any
others are listed together in one message. A custom op can stand in for one that is missing.

| | Op types |
|---|---|
{}
Besides these, TensorFlow 1's control flow (Switch, Merge, Enter, Exit, NextIteration and LoopCond) is recovered into
branches and loops before translation, and a node may call a function of its file by name.

## Limits

| Ops | Limit |
|---|---|
| DecodeImage, DecodeJpeg, DecodePng, DecodeBmp | GIF files are refused, and so are truncated ones, whatever `try_recover_truncated` says. |
| DecodeWav | 16-bit PCM only, as in TensorFlow. |
| Dilation2D | Floats only, and the filter's shape must be known at load. |
| HashTable, LookupTableFind (V2) | The table must be filled from tensors, not from a file. |
| Cholesky, MatrixInverse and the other solvers | Real matrices only. |
| ParseExample (V2) | Sparse features, and dense ones of fixed shape. |
| RaggedTensorToTensor | One ragged axis. |
| StringLower, StringUpper, StringLength | Bytes and ASCII letters only. |
| MatrixDiag, MatrixDiagPart, MatrixSetDiag (V2, V3) | `k` must be a constant. |
| UniqueV2, UniqueWithCountsV2 | `axis` must be a constant. |
| MaxPoolGradV2 | `ksize` and `strides` must be constants. |
)";

}  // namespace

int main() {
  std::map<char, std::vector<std::string>> by_initial;
  const auto& entries = thaw::tf::builtin_translators().entries();
  size_t count = 0;
  for (const auto& [op, entry] : entries) {
    if (op == "_Refusal" || op.starts_with(thaw::tf::opencv::kPrefix)) continue;  // The importer makes these.
    by_initial[op.front()].push_back("`" + op + "`");
    ++count;
  }
  std::string rows;
  for (const auto& [initial, ops] : by_initial) rows += thaw::text("| {} | {} |\n", initial, thaw::join(ops, ", "));
  return std::fputs(thaw::text(kPage, count, rows).c_str(), stdout) < 0 ? 1 : 0;
}
