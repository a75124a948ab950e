#include "ops/matmul.h"

#include <algorithm>
#include <map>

#include "core/spending.h"
#include "ops/arithmetic.h"
#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::ops {
namespace {

constexpr auto kProductTypes = kFloats | kIndices | kComplexes;

template <class T>
Accumulator<T> add_product(Accumulator<T> sum, T a, T b) {
  return wrapping_add(sum, wrapping_mul<Accumulator<T>>(a, b));
}

template <class T>
void multiply(const MatMul& op, const T* a, const T* b, T* result, int64_t rows, int64_t depth, int64_t columns) {
  std::vector<Accumulator<T>> sums(columns);
  for (int64_t row = 0; row < rows; ++row) {
    count_work(depth * columns);
    std::ranges::fill(sums, 0);
    for (int64_t k = 0; k < depth; ++k) {
      const T factor = op.transpose_a ? a[k * rows + row] : a[row * depth + k];
      if (op.transpose_b) {
        for (int64_t j = 0; j < columns; ++j) sums[j] = add_product(sums[j], factor, b[j * depth + k]);
      } else {
        for (int64_t j = 0; j < columns; ++j) sums[j] = add_product(sums[j], factor, b[k * columns + j]);
      }
    }
    std::ranges::transform(sums, result + row * columns, [](auto sum) { return static_cast<T>(sum); });
  }
}

/// How a tensor whose axes have these labels is read along the axes of `space`. A repeated label reads a diagonal.
Layout layout_over(const std::string& space, const std::string& labels, const Shape& shape) {
  const Ints strides = strides_of(shape);
  Layout layout{Ints(space.size())};
  for (size_t axis = 0; axis < labels.size(); ++axis) {
    if (shape[axis] != 1) layout.strides[space.find(labels[axis])] += strides[axis];
  }
  return layout;
}

}  // namespace

OutputTypes MatMul::infer(const Operands& in) const {
  const Type& a = in[0];
  const Type& b = in[1];
  require_same_dtype(a, b);
  require_rank_at_least(a, 2);
  require_rank_at_least(b, 2);
  require(!conflict(a.dim(transpose_a ? -2 : -1), b.dim(transpose_b ? -1 : -2)), "cannot multiply {} by {}", a, b);
  if (!a.has_rank() || !b.has_rank()) return {{a.dtype}};
  const Dims batch = *broadcast(part(*a.dims, 0, -2), part(*b.dims, 0, -2));
  return {{a.dtype, joined(batch, {a.dim(transpose_a ? -1 : -2), b.dim(transpose_b ? -2 : -1)})}};
}

void MatMul::evaluate(Inputs in, Outputs out) const {
  const Shape batch = part(out[0].shape(), 0, -2);
  const int64_t rows = out[0].shape()[batch.size()];
  const int64_t columns = out[0].shape().back();
  const int64_t depth = in[0].shape()[in[0].rank() - (transpose_a ? 2 : 1)];
  RowWalk walk(batch, {broadcast_layout(part(in[0].shape(), 0, -2), batch),
                       broadcast_layout(part(in[1].shape(), 0, -2), batch),
                       {strides_of(batch)}});
  dispatch(kProductTypes, in[0].dtype(), [&]<class T>() {
    for (; !walk.done(); walk.next()) {
      for (int64_t i = 0; i < walk.length(); ++i) {
        const auto matrix = [&](size_t tensor) { return walk.offset(tensor) + i * walk.step(tensor); };
        multiply(*this, in[0].data<T>() + matrix(0) * rows * depth, in[1].data<T>() + matrix(1) * depth * columns,
                 out[0].data<T>() + matrix(2) * rows * columns, rows, depth, columns);
      }
    }
  });
}

Einsum::Labels Einsum::labels(const Ints& ranks) const {
  std::string rest = equation;
  std::erase_if(rest, [](char c) { return c <= ' '; });
  const size_t arrow = rest.find("->");
  const size_t comma = rest.find(',');
  require(arrow != std::string::npos && ranks.size() == (comma < arrow ? 2 : 1),
          "the equation '{}' does not fit {} inputs", equation, ranks.size());
  Labels labels{{rest.substr(0, std::min(comma, arrow))}, rest.substr(arrow + 2)};
  if (comma < arrow) labels.inputs.push_back(rest.substr(comma + 1, arrow - comma - 1));

  // Ellipses line up at their ends, so their labels count from there.
  const auto expand = [&](std::string& term, int64_t axes) {
    const size_t dots = term.find("...");
    if (dots == std::string::npos || axes < 0 || axes >= ' ') return axes == 0;
    term.erase(dots, 3);
    for (int64_t label = 1; label <= axes; ++label) term.insert(dots, 1, static_cast<char>(label));
    return true;
  };
  int64_t widest = 0;
  for (size_t i = 0; i < ranks.size(); ++i) {
    std::string& term = labels.inputs[i];
    const int64_t axes = ranks[i] - std::ssize(term) + (term.find("...") == std::string::npos ? 0 : 3);
    require(expand(term, axes), "the equation '{}' does not fit an input of rank {}", equation, ranks[i]);
    widest = std::max(widest, axes);
  }
  require(expand(labels.output, widest), "the equation '{}' needs an ellipsis in its output", equation);
  return labels;
}

OutputTypes Einsum::infer(const Operands& in) const {
  Ints ranks;
  for (size_t i = 0; i < in.size(); ++i) {
    require_same_dtype(in[0], in[i]);
    if (!in[i].has_rank()) return {{in[0].dtype}};
    ranks.push_back(in[i].rank());
  }
  const Labels terms = labels(ranks);
  std::map<char, Dim> sizes;
  for (size_t i = 0; i < in.size(); ++i) {
    for (int64_t axis = 0; axis < ranks[i]; ++axis) {
      const char label = terms.inputs[i][axis];
      const Dim size = in[i].dim(axis);
      Dim& known = sizes.try_emplace(label, size).first->second;
      known = label < ' ' ? broadcast(Dims{known}, Dims{size})->front() : agreed(known, size, "the size of a label");
    }
  }
  Dims dims;
  for (const char label : terms.output) {
    require(sizes.contains(label), "the equation '{}' has an output label that no input has", equation);
    dims.push_back(sizes[label]);
  }
  return {{in[0].dtype, std::move(dims)}};
}

void Einsum::evaluate(Inputs in, Outputs out) const {
  const Tensor second = in.size() > 1 ? in[1] : converted(scalar_tensor(1), in[0].dtype());
  Labels terms = labels(in.size() > 1 ? Ints{in[0].rank(), in[1].rank()} : Ints{in[0].rank()});
  terms.inputs.resize(2);
  const std::string all = terms.inputs[0] + terms.inputs[1];
  const Shape all_sizes = joined(in[0].shape(), second.shape());
  std::string space;
  Shape shape;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all.find(all[i]) == i) space += all[i], shape.push_back(1);
    if (all_sizes[i] != 1) shape[space.find(all[i])] = all_sizes[i];
  }
  RowWalk walk(shape,
               {layout_over(space, terms.inputs[0], in[0].shape()), layout_over(space, terms.inputs[1], second.shape()),
                layout_over(space, terms.output, out[0].shape())});
  dispatch(kProductTypes, in[0].dtype(), [&]<class T>() {
    Tensor sums(dtype_of<Accumulator<T>>(), out[0].shape());
    for (; !walk.done(); walk.next()) {
      count_work(walk.length());
      for (int64_t i = 0; i < walk.length(); ++i) {
        const auto at = [&](size_t tensor) { return walk.offset(tensor) + i * walk.step(tensor); };
        auto& sum = sums.data<Accumulator<T>>()[at(2)];
        sum = add_product(sum, in[0].data<T>()[at(0)], second.data<T>()[at(1)]);
      }
    }
    convert(sums, out[0]);
  });
}

}  // namespace thaw::ops
