#pragma once

#include <functional>
#include <vector>

#include "graph/builder.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace thaw::ops {

/// A value together with a builder, so that translators and patterns can write formulas:
///
///     (x - mean) * unary(Rsqrt, variance + epsilon)
///
/// Arithmetic on 16-bit floats is emitted in float32 between casts, so no kernel has to know them.
class Expr {
 public:
  Expr(Builder& builder, Value* value) : builder_(&builder), value_(value) {}

  Builder& builder() const { return *builder_; }
  Value* value() const { return value_; }
  const Type& type() const { return value_->type; }
  DType dtype() const { return value_->dtype(); }
  const Tensor* constant() const { return value_->constant(); }

  // Other values for the same builder.
  Expr with(Value* value) const { return {*builder_, value}; }
  Expr with(Tensor tensor) const { return with(builder_->constant(std::move(tensor))); }
  Expr ints(const Ints& numbers) const { return with(builder_->ints(numbers)); }
  Expr integer(int64_t number) const { return with(builder_->integer(number)); }
  /// Of this value's dtype.
  Expr scalar(double number) const { return with(builder_->scalar(number, dtype())); }

 private:
  Builder* builder_;
  Value* value_;
};

using Exprs = std::vector<Expr>;

/// There must be at least one input.
Exprs emit_all(const Op& op, const Exprs& inputs);
inline Expr emit(const Op& op, const Exprs& inputs) { return emit_all(op, inputs).front(); }

/// A value, or a number that takes the dtype of the value beside it.
struct Operand {
  Operand(Expr expr) : expr(expr) {}
  Operand(double number) : number(number) {}
  Expr beside(const Operand& other) const { return expr ? *expr : other.expr->scalar(number); }

  std::optional<Expr> expr;
  double number = 0;
};

Expr unary(Unary::Kind kind, Expr x);
Expr binary(Binary::Kind kind, const Operand& a, const Operand& b);
inline Expr operator+(const Operand& a, const Operand& b) { return binary(Binary::Kind::Add, a, b); }
inline Expr operator-(const Operand& a, const Operand& b) { return binary(Binary::Kind::Sub, a, b); }
inline Expr operator*(const Operand& a, const Operand& b) { return binary(Binary::Kind::Mul, a, b); }
inline Expr operator/(const Operand& a, const Operand& b) { return binary(Binary::Kind::Div, a, b); }
Expr select(Expr condition, const Operand& if_true, const Operand& if_false);
Expr cast(Expr x, DType dtype);
Expr reduce(Reduce::Kind kind, Expr x, const Ints& axes, bool keep_dims = false);
Expr matmul(Expr a, Expr b);
/// x itself, unless it is complex.
inline Expr conjugate(Expr x) { return is_complex(x.dtype()) ? unary(Unary::Kind::Conj, x) : x; }

// These give int64, and fold as far as the shape is known.
Expr shape_of(Expr x);
Expr rank_of(Expr x);
Expr size_of(Expr x);
Expr dim_of(Expr x, int64_t axis);

Expr reshape(Expr x, Expr shape);
inline Expr reshape(Expr x, const Ints& shape) { return reshape(x, x.ints(shape)); }
Expr expand_dims(Expr x, int64_t axis);
Expr squeeze(Expr x, const Ints& axes);
/// Adds axes of size 1 at the end until x has this rank.
Expr padded_to_rank(Expr x, Expr rank);
Expr transpose(Expr x, const Ints& order);
Expr concat(const Exprs& parts, int64_t axis);
Expr stack(const Exprs& parts, int64_t axis = 0);
Exprs split(Expr x, int64_t axis, int64_t count);
Expr gather(Expr x, Expr indices, int64_t axis = 0);
/// x[begin:end] along the first axis, as in Python.
Expr slice(Expr x, int64_t begin, std::optional<int64_t> end = std::nullopt);
Expr broadcast_to(Expr x, Expr shape);
/// 0, 1, ..., limit - 1
Expr range_to(Expr limit);

/// While `goes_on` holds for the values, `step` gives their next ones. The two may read nothing but their arguments.
Exprs loop(const Exprs& values, const std::function<Expr(const Exprs&)>& goes_on,
           const std::function<Exprs(const Exprs&)>& step);

/// The orders that take [batch, channels, spatial...] to [batch, spatial..., channels], and back.
Ints to_channels_last(int64_t rank);
Ints to_channels_first(int64_t rank);

}  // namespace thaw::ops
