#include "backends/cpu/operators/matmul.h"

namespace thaw::cpu {

void BatchedProduct::run(const float* a, const float* b, float* output, Workers& workers) const {
  // A transposed `a` is read in place, as runs of one element.
  Table<int64_t> runs(transpose_a ? depth : 0);
  for (int64_t k = 0; k < std::ssize(runs); ++k) runs[k] = k * rows;

  const auto matrix_b = [&](int64_t index) {
    const float* data = b + b_indices[index] * depth * columns;
    return transpose_b ? MatrixView{data, depth, columns, 1, depth} : MatrixView{data, depth, columns, columns, 1};
  };
  const auto product = [&](int64_t index, const float* panels) {
    return GemmBlock{.rows = rows,
                     .columns = columns,
                     .a = {a + a_indices[index] * rows * depth, transpose_a ? 1 : depth},
                     .runs = transpose_a ? std::span<const int64_t>(runs) : kOneRun,
                     .run_length = transpose_a ? 1 : depth,
                     .b = panels,
                     .c = {output + index * rows * columns, columns}};
  };

  const int64_t count = std::ssize(a_indices);
  const int64_t cycles = product_cycles(rows, depth, columns);
  if (count < workers.size() || cycles > Workers::kLongestTask) {
    auto* panels = workers.weights.at_least<float>(packed_size(depth, columns));
    for (int64_t index = 0; index < count; ++index) {
      pack_matrix(matrix_b(index), panels, workers);
      multiply(product(index, panels), {}, workers);
    }
    return;
  }
  const PerThread<float> panels = workers.per_thread<float>(packed_size(depth, columns));
  workers.for_ranges(count, cycles, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t index = begin; index < end; ++index) {
      if (index == begin || b_indices[index] != b_indices[index - 1]) pack_panels(matrix_b(index), panels[thread]);
      multiply(product(index, panels[thread]), {});
    }
  });
}

}  // namespace thaw::cpu
