#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/shape.h"

namespace thaw {

class SymbolValues;

/// A size or another integer: a number, or a polynomial in symbols that stand for numbers not yet known.
///
/// Polynomials are kept in one form, so `==` proves that two are equal whatever the symbols turn out to be.
/// `!=` proves nothing, except between numbers. Arithmetic on numbers refuses an overflow.
class Dim {
 public:
  Dim(int64_t number = 0) : constant_(number) {}

  /// A new symbol, equal only to its copies, for a size.
  static Dim unknown() { return unknown_integer().as_size(); }
  /// A new symbol that may be negative.
  static Dim unknown_integer();

  bool is_number() const { return terms_ == nullptr; }
  /// Only meaningful where is_number().
  int64_t number() const { return constant_; }
  bool is_nonnegative() const { return is_number() ? constant_ >= 0 : nonnegative_; }
  /// The same expression, now known not to be negative because it is the size of an axis.
  Dim as_size() const;

  friend bool operator==(const Dim& a, const Dim& b);
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  friend Dim floor_div(const Dim& a, const Dim& b);
  friend Dim floor_mod(const Dim& a, const Dim& b) { return a - floor_div(a, b) * b; }
  friend Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);
  /// a / b, where b divides every term of a.
  friend std::optional<Dim> exact_div(const Dim& a, const Dim& b);
  friend std::string to_string(const Dim& dim);

  /// The number that it is under these values. Absent where they leave one of its symbols open, or it overflows.
  std::optional<int64_t> evaluate(const SymbolValues& values) const;

 private:
  friend class SymbolValues;
  struct Factor;
  struct Polynomial;

  int64_t constant_ = 0;
  /// The terms other than the constant, or null.
  std::shared_ptr<const Polynomial> terms_;
  bool nonnegative_ = false;
};

/// The numbers that symbols stand for in one run.
class SymbolValues {
 public:
  /// Notes that `dim` is this number, which decides it where it is a lone symbol. False if it is known to be another.
  bool bind(const Dim& dim, int64_t number);

 private:
  friend class Dim;
  /// By the symbol's id.
  std::map<int64_t, int64_t> numbers_;
};

using Dims = std::vector<Dim>;

Dims to_dims(const Shape& shape);
/// The numbers, if all are.
std::optional<Shape> to_shape(const Dims& dims);
Dims unknown_dims(int64_t rank);
Dim product(std::span<const Dim> dims);

/// Whether the two are numbers that differ.
inline bool conflict(const Dim& a, const Dim& b) { return a.is_number() && b.is_number() && a != b; }
/// The better known of two sizes that must be equal.
inline const Dim& better_known(const Dim& a, const Dim& b) { return b.is_number() ? b : a; }

}  // namespace thaw
