#include "backends/cpu/operators/convolution.h"
#include "backends/cpu/operators/padded_input.h"

namespace thaw::cpu {
namespace {

class Direct final : public Convolution {
 public:
  Direct(const ConvShape& shape, Activation activation, bool transposed)
      : shape_(shape),
        transposed_(transposed),
        activation_(std::move(activation)),
        input_(shape.windows, shape.inputs, shape.groups),
        depth_(shape.windows.taps() * shape.inputs / shape.groups),
        columns_(shape.outputs / shape.groups),
        runs_(input_.runs()),
        corners_(input_.corners()) {}

  Packing packing() const override {
    return {shape_.groups * packed_size(depth_, columns_), {transposed_ ? 'D' : 'd', shape_.groups}};
  }

  void pack(const float* weights, float* packed, Workers& workers) const override {
    if (transposed_) return pack_matrix({weights, depth_, columns_, 1, depth_}, packed, workers);
    for (int64_t group = 0; group < shape_.groups; ++group) {
      pack_matrix({weights + group * columns_, depth_, columns_, shape_.outputs},
                  packed + group * packed_size(depth_, columns_), workers);
    }
  }

  void run(const ConvOperands& operands, Workers& workers) const override {
    const float* input = input_.stage(operands.input, workers);
    const auto product_of = [&](int64_t group) {
      const int64_t column = group * columns_;
      return GemmBlock{
          .rows = shape_.windows.output_pixels(),
          .columns = columns_,
          .a = {input + group * input_.group_size(), shape_.inputs / shape_.groups,
                corners_.empty() ? nullptr : corners_.data()},
          .runs = runs_,
          .run_length = depth_ / std::ssize(runs_),
          .b = operands.weights + group * packed_size(depth_, columns_),
          .c = {operands.output + column, shape_.outputs + shape_.gap},
          .bias = operands.bias ? operands.bias + column : nullptr,
          .residual = operands.residual ? operands.residual + column : nullptr,
          .bounds = activation_.bounds,
      };
    };
    const int64_t cycles = product_cycles(shape_.windows.output_pixels(), depth_, columns_);
    if (shape_.groups >= 4 * workers.size() && cycles <= Workers::kLongestTask) {
      workers.for_each(shape_.groups, [&](int64_t group, int) { multiply(product_of(group), activation_.formula); });
    } else {
      for (int64_t group = 0; group < shape_.groups; ++group) multiply(product_of(group), activation_.formula, workers);
    }
  }

  bool set_rows(int64_t rows) override {
    if (!corners_.empty() || shape_.windows.output_pixels() != shape_.windows.batch) return false;
    shape_.windows.batch = rows;
    input_ = PaddedInput(shape_.windows, shape_.inputs, shape_.groups);
    return true;
  }

 private:
  ConvShape shape_;
  bool transposed_;
  Activation activation_;
  PaddedInput input_;
  int64_t depth_;
  int64_t columns_;
  Table<int64_t> runs_;
  Table<int64_t> corners_;
};

}  // namespace

std::unique_ptr<Convolution> make_direct(const ConvShape& shape, Activation activation) {
  return std::make_unique<Direct>(shape, std::move(activation), false);
}

std::unique_ptr<Convolution> make_dense(int64_t rows, int64_t depth, int64_t columns, bool transposed,
                                        Activation activation) {
  return std::make_unique<Direct>(ConvShape{{.batch = rows}, depth, columns}, std::move(activation), transposed);
}

}  // namespace thaw::cpu
