// A complex tensor becomes two real ones of its shape.

#include "export/lower/complex.h"

#include "export/lower/parts.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/segment.h"
#include "ops/shape.h"

namespace thaw::exporting {
namespace {

using ops::binary;
using ops::select;

constexpr const char* kNotForComplex = "the format has no such op for complex numbers";

DType real_dtype(DType dtype) { return dtype == DType::Complex64 ? DType::Float32 : DType::Float64; }

Parts parts_of(const Complex& z) { return {{z.real, z.imag}}; }

/// The larger part is divided out first, so that the squares do not overflow.
Expr scale_of(const Complex& z) {
  const Expr size = larger(unary(U::Abs, z.real), unary(U::Abs, z.imag));
  return select(both(less(0, size), less(size, kInfinity)), size, 1);
}

Complex divided(const Complex& z, Expr real) { return {z.real / real, z.imag / real}; }
Expr squared_size(const Complex& z) { return z.real * z.real + z.imag * z.imag; }
Expr magnitude(const Complex& z) { return unary(U::Sqrt, squared_size(divided(z, scale_of(z)))) * scale_of(z); }
Expr angle(const Complex& z) { return binary(B::Atan2, z.imag, z.real); }
Complex polar(Expr size, Expr angle) { return {size * unary(U::Cos, angle), size * unary(U::Sin, angle)}; }

Complex quotient(const Complex& a, const Complex& b) {
  const Complex small = divided(b, scale_of(b));
  return divided(a * small.conjugate(), squared_size(small) * scale_of(b));
}

Parts complex_unary(U kind, const Complex& z) {
  switch (kind) {
    case U::Real: return {{z.real}};
    case U::Imag: return {{z.imag}};
    case U::Abs: return {{magnitude(z)}};
    case U::Angle: return {{angle(z)}};
    case U::Conj: return parts_of(z.conjugate());
    case U::Neg: return parts_of({unary(U::Neg, z.real), unary(U::Neg, z.imag)});
    case U::Square: return parts_of(z * z);
    case U::Reciprocal: return parts_of(quotient({z.real.scalar(1), z.real.scalar(0)}, z));
    case U::Sign: return parts_of(divided(z, select(equal(magnitude(z), 0), 1, magnitude(z))));
    case U::Exp: return parts_of(polar(unary(U::Exp, z.real), z.imag));
    case U::Log: return parts_of({unary(U::Log, magnitude(z)), angle(z)});
    case U::Sqrt: return parts_of(polar(unary(U::Sqrt, magnitude(z)), angle(z) * 0.5));
    default: fail(kNotForComplex);
  }
}

Parts complex_binary(B kind, const Complex& a, const Complex& b) {
  if (kind == B::Mul) return parts_of(a * b);
  if (kind == B::Div) return parts_of(quotient(a, b));
  require(kind == B::Add || kind == B::Sub || kind == B::Equal || kind == B::NotEqual, kNotForComplex);
  const Complex each{binary(kind, a.real, b.real), binary(kind, a.imag, b.imag)};
  if (kind == B::Add || kind == B::Sub) return parts_of(each);
  return {{binary(kind == B::Equal ? B::And : B::Or, each.real, each.imag)}};
}

Parts complex_cast(const Exprs& x, DType to) {
  if (to == DType::Bool) return {{binary(B::Or, binary(B::NotEqual, x[0], 0), binary(B::NotEqual, x[1], 0))}};
  if (!is_complex(to)) return {{cast(x[0], to)}};
  const Expr real = cast(x[0], real_dtype(to));
  return parts_of({real, x.size() > 1 ? cast(x[1], real.dtype()) : zeros_like(real)});
}

/// Whether the op does the same to each part.
bool is_linear(const Node& node) {
  if (const auto* op = node.as<ops::Cumulative>()) return !op->product;
  if (const auto* op = node.as<ops::SegmentReduce>()) return op->kind <= ops::SegmentReduce::Kind::SqrtN;
  if (const auto* op = node.as<ops::ScatterNd>()) return op->combine <= ops::ScatterNd::Combine::Sub;
  return node.op().moves(0) || node.op().moves(1) || is_kind(node, R::Sum, R::Mean) ||
         node.is<ops::Partition, ops::Stitch>();
}

Parts part_by_part(const Node& node, const Parts& in) {
  Parts results(node.output_count());
  for (const bool is_real : {true, false}) {
    Exprs inputs;
    for (const Exprs& parts : in) inputs.push_back(is_real ? parts.front() : parts.back());
    const Exprs outputs = emit_all(node.op(), inputs);
    for (size_t i = 0; i < outputs.size(); ++i) results[i].push_back(outputs[i]);
  }
  return results;
}

Parts build_on_complex(const Node& node, const Parts& in, Builder& builder) {
  if (const auto* constant = node.as<Constant>()) {
    const auto part = [&](U kind) {
      return Expr(builder, builder.constant(Op(ops::Unary{kind})({constant->value})[0]));
    };
    return parts_of({part(U::Real), part(U::Imag)});
  }
  require(!in.empty(), kNotForComplex);
  const auto at = [&](size_t input) { return Complex{in[input].front(), in[input].back()}; };
  if (is_linear(node)) return part_by_part(node, in);
  if (node.is<ops::ShapeOf>()) return {{emit(node.op(), {in[0][0]})}};
  if (is_kind(node, B::Complex)) {
    const Expr shape = broadcast_shape({in[0][0], in[1][0]});
    return parts_of({stretched(in[0][0], shape), stretched(in[1][0], shape)});
  }
  if (const auto* op = node.as<ops::Cast>()) return complex_cast(in[0], op->to);
  if (const auto* op = node.as<ops::Unary>()) return complex_unary(op->kind, at(0));
  if (const auto* op = node.as<ops::Binary>()) return complex_binary(op->kind, at(0), at(1));
  if (node.is<ops::MatMul>())
    return parts_of(at(0).times(at(1), [&](Expr a, Expr b) { return emit(node.op(), {a, b}); }));
  if (const auto* op = node.as<ops::Fft>())
    return {fourier_transform(*op, in[0], op->real ? std::optional(in[1][0]) : std::nullopt)};
  fail(kNotForComplex);
}

}  // namespace

void lower_complex_numbers(Program& program) {
  const auto has_complex = [](const Values& values) {
    return std::ranges::any_of(values, [](const Value* value) { return is_complex(value->dtype()); });
  };
  bool is_needed = false;
  for_each_node(*program.graph, [&](Node& node, Rewriter&) { is_needed = is_needed || has_complex(node.outputs()); });
  // A file keeps the dtypes of its ends, so complex ones are refused.
  if (!is_needed || has_complex(program.graph->inputs()) || has_complex(program.graph->outputs())) return;
  const auto types_of = [](const Value& value) {
    return OutputTypes(is_complex(value.dtype()) ? 2 : 0, value.type.with_dtype(real_dtype(value.dtype())));
  };
  program.graph = split_values(*program.graph, {types_of, build_on_complex});
  rewrite(*program.graph, {});
}

}  // namespace thaw::exporting
