#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <iterator>

namespace thaw {
namespace {

// Beyond these an expression is of no use, and becomes a plain symbol so that inference stays linear.
constexpr size_t kMostTerms = 12;
constexpr size_t kMostFactors = 8;
constexpr size_t kLongestName = 120;

}  // namespace

Dim Dim::unknown_integer() {
  static std::atomic<int64_t> count = 0;
  return symbol("s" + std::to_string(++count), false);
}

Dim Dim::symbol(std::string name, bool nonnegative) {
  if (name.size() > kLongestName) return nonnegative ? unknown() : unknown_integer();
  return from_terms({{{std::move(name)}, 1}}, nonnegative);
}

Dim Dim::as_size() const {
  Dim size = *this;
  size.nonnegative_ = true;
  return size;
}

Dim Dim::from_terms(Terms terms, bool nonnegative) {
  Dim dim;
  if (const auto constant = terms.extract(Product{})) dim.constant_ = constant.mapped();
  std::erase_if(terms, [](const auto& term) { return term.second == 0; });
  const auto is_too_long = [](const auto& term) { return term.first.size() > kMostFactors; };
  if (terms.size() > kMostTerms || std::ranges::any_of(terms, is_too_long)) return unknown_integer();
  if (!terms.empty()) dim.terms_ = std::make_shared<const Terms>(std::move(terms));
  dim.nonnegative_ = nonnegative;
  return dim;
}

Dim::Terms Dim::terms() const {
  Terms all = terms_ ? *terms_ : Terms{};
  if (constant_ != 0) all[{}] = constant_;
  return all;
}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || (a.terms_ && b.terms_ && *a.terms_ == *b.terms_));
}

Dim operator+(const Dim& a, const Dim& b) {
  const bool nonnegative = a.is_nonnegative() && b.is_nonnegative();
  if (a.is_number() || b.is_number()) {
    Dim sum = a.is_number() ? b : a;
    sum.nonnegative_ = nonnegative;
    if (!__builtin_add_overflow(a.constant_, b.constant_, &sum.constant_)) return sum;
    require(!sum.is_number(), "the size {} + {} is too large", a, b);
    return Dim::unknown_integer();
  }
  Dim::Terms sum = a.terms();
  for (const auto& [product, coefficient] : b.terms()) {
    if (__builtin_add_overflow(sum[product], coefficient, &sum[product])) return Dim::unknown_integer();
  }
  return Dim::from_terms(std::move(sum), nonnegative);
}

Dim operator*(const Dim& a, const Dim& b) {
  int64_t number = 0;
  if (a.is_number() && b.is_number()) {
    require(!__builtin_mul_overflow(a.constant_, b.constant_, &number), "the size {} * {} is too large", a, b);
    return number;
  }
  if (a == 1 || b == 1) return a == 1 ? b : a;
  Dim::Terms result;
  for (const auto& [left, left_coefficient] : a.terms()) {
    for (const auto& [right, right_coefficient] : b.terms()) {
      Dim::Product product;
      std::ranges::merge(left, right, std::back_inserter(product));
      if (__builtin_mul_overflow(left_coefficient, right_coefficient, &number) ||
          __builtin_add_overflow(result[product], number, &result[product])) {
        return Dim::unknown_integer();
      }
    }
  }
  return Dim::from_terms(std::move(result), a.is_nonnegative() && b.is_nonnegative());
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (!b.is_number() || b.number() <= 0) return Dim::unknown_integer();
  const int64_t divisor = b.number();
  if (a.is_number()) return floor_div(a.number(), divisor);
  if (divisor == 1) return a;
  Dim::Terms whole;
  Dim::Terms rest;
  for (const auto& [product, coefficient] : a.terms()) {
    whole[product] = floor_div(coefficient, divisor);
    rest[product] = coefficient % divisor + (coefficient % divisor < 0 ? divisor : 0);
  }
  Dim quotient = Dim::from_terms(std::move(whole), false);
  const Dim remainder = Dim::from_terms(std::move(rest), false);
  if (!remainder.is_number()) quotient = quotient + Dim::symbol(text("(({})//{})", remainder, divisor), false);
  return a.is_nonnegative() ? quotient.as_size() : quotient;
}

std::optional<Dim> exact_div(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) {
    return b.number() > 0 && a.number() % b.number() == 0 ? std::optional<Dim>(a.number() / b.number()) : std::nullopt;
  }
  if (a == b) return 1;
  const Dim::Terms divisors = b.terms();
  if (divisors.size() != 1 || divisors.begin()->second < 0) return std::nullopt;
  const auto& [factors, divisor] = *divisors.begin();
  Dim::Terms quotient;
  for (const auto& [product, coefficient] : a.terms()) {
    if (coefficient % divisor != 0 || !std::ranges::includes(product, factors)) return std::nullopt;
    Dim::Product rest;
    std::ranges::set_difference(product, factors, std::back_inserter(rest));
    quotient[rest] = coefficient / divisor;
  }
  return Dim::from_terms(std::move(quotient), a.is_nonnegative() && b.is_nonnegative());
}

namespace {

/// Which of the two is the larger, where that can be proven.
const Dim* larger_of(const Dim& a, const Dim& b) {
  if (a.is_number() && b.is_number()) return a.number() >= b.number() ? &a : &b;
  if (a.is_nonnegative() && b.is_number() && b.number() <= 0) return &a;
  if (b.is_nonnegative() && a.is_number() && a.number() <= 0) return &b;
  const Dim difference = a - b;
  if (!difference.is_number()) return nullptr;
  return difference.number() >= 0 ? &a : &b;
}

}  // namespace

Dim min(const Dim& a, const Dim& b) {
  if (const Dim* larger = larger_of(a, b)) return larger == &a ? b : a;
  return Dim::symbol(text("min({},{})", a, b), a.is_nonnegative() && b.is_nonnegative());
}

Dim max(const Dim& a, const Dim& b) {
  if (const Dim* larger = larger_of(a, b)) return *larger;
  return Dim::symbol(text("max({},{})", a, b), a.is_nonnegative() || b.is_nonnegative());
}

std::string to_string(const Dim& dim) {
  if (dim.is_number()) return std::to_string(dim.number());
  std::string result;
  for (const auto& [product, coefficient] : *dim.terms_) {
    if (!result.empty() && coefficient > 0) result += '+';
    if (coefficient != 1) result += text("{}*", coefficient);
    result += join(product, "*");
  }
  return dim.constant_ == 0 ? result : text("{}{:+}", result, dim.constant_);
}

Dims to_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::optional<Shape> to_shape(const Dims& dims) {
  if (!std::ranges::all_of(dims, &Dim::is_number)) return std::nullopt;
  Shape shape(dims.size());
  std::ranges::transform(dims, shape.begin(), &Dim::number);
  return shape;
}

Dims unknown_dims(int64_t rank) {
  require(rank >= 0 && rank <= kMostAxes, "no tensor has {} axes", rank);
  Dims dims(rank);
  std::ranges::generate(dims, Dim::unknown);
  return dims;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result = result * dim;
  return result;
}

}  // namespace thaw
