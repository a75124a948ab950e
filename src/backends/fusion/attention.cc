#include "backends/fusion/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/spending.h"
#include "ops/rules.h"

namespace thaw::fusion {
namespace {

template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Ints& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const int64_t axis : order) result.push_back(items[axis]);
  return result;
}

Dims dims_through(const Attention::View& view, const Type& type) {
  Dims dims = permuted(type.dims_of_rank(std::ssize(view.order)), view.order);
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * view.repeats[axis];
  return dims;
}

/// [batch..., queries, width]
Dims result_dims(const Attention& op, const Operands& in) {
  const Dims q = dims_through(op.views[0], in[0]);
  const Dims k = dims_through(op.views[1], in[1]);
  const Dims v = dims_through(op.views[2], in[2]);
  const size_t rows = q.size() - 2;
  require(!conflict(q.back(), k.back()), "cannot multiply {} by {}", in[0], in[1]);
  Dims scores = *ops::broadcast(ops::joined(ops::part(q, 0, -1), {1}), ops::joined(ops::part(k, 0, -2), {1, k[rows]}));
  for (size_t i = Attention::kFirstOperand; i < in.size(); ++i)
    scores = *ops::broadcast(scores, in[i].has_rank() ? in[i].dims : unknown_dims(std::ssize(q)));
  require(!conflict(scores.back(), v[rows]), "cannot multiply {} by {}", Type{DType::Float32, scores}, in[2]);
  scores.back() = v.back();
  return *ops::broadcast(scores, ops::joined(ops::part(v, 0, -2), {1, 1}));
}

AttentionLayout::Strides strides_through(const Attention::View& view, const Shape& shape) {
  Ints strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
  strides = permuted(strides, view.order);
  strides.insert(strides.begin(), Attention::kHighestRank - shape.size(), 0);
  AttentionLayout::Strides result{{strides[0], strides[1], strides[2]}, {1, 1, 1}, strides[3], strides[4]};
  if (shape.size() > 2) std::copy_backward(view.repeats.begin(), view.repeats.end() - 2, result.repeats.end());
  return result;
}

float after_step(const Attention::Step& step, float x, float operand) {
  using enum Attention::Step::Kind;
  switch (step.kind) {
    case Add: return x + operand;
    case Subtract: return x - operand;
    case Multiply: return x * operand;
    case Divide: return x / operand;
    case KeepWhere: return operand != 0 ? x : step.number;
    case KeepUnless: return operand != 0 ? step.number : x;
  }
  return x;
}

void softmax_in_place(std::span<float> row) {
  double largest = -std::numeric_limits<double>::infinity();
  for (const float score : row) largest = std::max<double>(largest, score);
  double total = 0;
  for (const float score : row) total += std::exp(score - largest);
  for (float& score : row) score = static_cast<float>(std::exp(score - largest) / total);
}

/// The reference kernel, for one query at a time.
class ReferenceAttention {
 public:
  ReferenceAttention(const Attention& op, const AttentionLayout& layout, Inputs in)
      : op_(op), layout_(layout), in_(in), row_(uninitialized(DType::Float32, {layout.keys})) {}

  void attend(int64_t matrix, int64_t query, float* result) {
    count_work(layout_.keys * (layout_.depth + layout_.width + 1));
    const std::span<float> row = row_.values<float>();
    const float* q = in_[0].data<float>() + offset(0, matrix, query);
    for (int64_t key = 0; key < layout_.keys; ++key) {
      const float* k = in_[1].data<float>() + offset(1, matrix, key);
      double sum = 0;
      for (int64_t i = 0; i < layout_.depth; ++i) sum += double{q[i]} * k[i];
      row[key] = static_cast<float>(sum);
    }
    for (const Attention::Step& step : op_.score_steps) apply(step, matrix, query);
    softmax_in_place(row);
    for (const Attention::Step& step : op_.weight_steps) apply(step, matrix, query);
    const float* v = in_[2].data<float>() + offset(2, matrix, 0);
    for (int64_t column = 0; column < layout_.width; ++column) {
      double sum = 0;
      for (int64_t key = 0; key < layout_.keys; ++key)
        sum += double{row[key]} * v[key * layout_.inputs[2].row + column];
      result[column] = static_cast<float>(sum);
    }
  }

 private:
  int64_t offset(size_t input, int64_t matrix, int64_t row) const {
    return layout_.start(layout_.inputs[input], matrix) + row * layout_.inputs[input].row;
  }

  void apply(const Attention::Step& step, int64_t matrix, int64_t query) {
    const int64_t start = step.input ? offset(*step.input, matrix, query) : 0;
    const auto operand = [&](int64_t key) {
      if (!step.input) return step.number;
      const int64_t place = start + key * layout_.inputs[*step.input].column;
      const Tensor& tensor = in_[*step.input];
      return step.is_select() ? static_cast<float>(tensor.data<bool>()[place]) : tensor.data<float>()[place];
    };
    const std::span<float> row = row_.values<float>();
    for (int64_t key = 0; key < layout_.keys; ++key) row[key] = after_step(step, row[key], operand(key));
  }

  const Attention& op_;
  const AttentionLayout& layout_;
  Inputs in_;
  Tensor row_;
};

}  // namespace

std::string Attention::describe() const {
  constexpr std::array kStepNames{"add", "subtract", "multiply", "divide", "where", "unless"};
  std::vector<std::string> words;
  const auto add_steps = [&](const std::vector<Step>& steps) {
    for (const Step& step : steps) words.emplace_back(kStepNames[static_cast<size_t>(step.kind)]);
  };
  add_steps(score_steps);
  words.emplace_back("softmax");
  add_steps(weight_steps);
  for (size_t i = 0; i < views.size(); ++i) {
    if (!std::ranges::is_sorted(views[i].order)) words.push_back(text("{}=[{}]", "qkv"[i], join(views[i].order, ",")));
    if (const int64_t group = element_count(views[i].repeats); group > 1)
      words.push_back(text("{}*{}", "qkv"[i], group));
  }
  if (!std::ranges::is_sorted(result_order)) words.push_back(text("result=[{}]", join(result_order, ",")));
  return join(words, " ");
}

OutputTypes Attention::infer(const Operands& in) const {
  return {{DType::Float32, permuted(result_dims(*this, in), result_order)}};
}

void Attention::evaluate(Inputs in, Outputs out) const {
  if (out[0].size() == 0) return;
  std::vector<Shape> shapes(in.size());
  for (size_t i = 0; i < in.size(); ++i) shapes[i] = in[i].shape();
  const AttentionLayout layout(*this, shapes);
  ReferenceAttention reference(*this, layout, in);
  for (int64_t matrix = 0; matrix < layout.matrix_count(); ++matrix) {
    float* result = out[0].data<float>() + layout.start(layout.output, matrix);
    for (int64_t query = 0; query < layout.queries; ++query)
      reference.attend(matrix, query, result + query * layout.output.row);
  }
}

AttentionLayout::AttentionLayout(const Attention& op, const std::vector<Shape>& shapes) {
  std::vector<Type> types;
  std::vector<const Type*> pointers;
  types.reserve(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    pointers.push_back(&types.emplace_back(Type::of(DType::Float32, shapes[i])));
    const Attention::View plain{iota(std::ssize(shapes[i])), Ints(shapes[i].size(), 1)};
    inputs.push_back(strides_through(i < op.views.size() ? op.views[i] : plain, shapes[i]));
  }
  const Shape result = *to_shape(result_dims(op, Operands(pointers)));
  const size_t rows = result.size() - 2;
  std::copy_backward(result.begin(), result.end() - 2, batch.end());
  queries = result[rows];
  keys = shapes[2][op.views[2].order[rows]];
  depth = shapes[0].back();
  width = result.back();

  Attention::View stored{Ints(result.size()), Ints(result.size(), 1)};
  for (int64_t axis = 0; axis < std::ssize(result); ++axis) stored.order[op.result_order[axis]] = axis;
  output = strides_through(stored, permuted(result, op.result_order));
}

int64_t AttentionLayout::start(const Strides& strides, int64_t matrix) const {
  int64_t offset = 0;
  for (size_t axis = kBatchAxes; axis-- > 0; matrix /= batch[axis])
    offset += matrix % batch[axis] / strides.repeats[axis] * strides.batch[axis];
  return offset;
}

}  // namespace thaw::fusion
