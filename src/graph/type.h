#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/tensor.h"
#include "graph/dim.h"

namespace thaw {

/// A shape in which -1 is an unknown size. Absent, it has an unknown rank.
using PartialShape = std::optional<Shape>;

/// Whether some shape fits both.
bool compatible(const PartialShape& a, const PartialShape& b);
/// All that either knows of one shape. Refuses two that are not compatible.
PartialShape refined(const PartialShape& a, const PartialShape& b);
/// What the two shapes have in common.
PartialShape generalized(const PartialShape& a, const PartialShape& b);
/// "[?,224,224,3]", or "[*]" for an unknown rank.
std::string describe(const PartialShape& shape);

struct ListType {
  DType dtype = DType::Float32;
  Dim length;
  /// Holds for every element. It has no symbols, since elements may come from different steps of a loop.
  PartialShape element_shape;
  /// Nothing is stored in the list yet, so the first element will decide what its shape leaves open.
  bool blank = false;
  /// A write past the end makes it longer.
  bool grows = false;

  bool operator==(const ListType&) const = default;
};

/// All that is known of a value before it is computed. Only the dtype is always known.
struct Type {
  DType dtype = DType::Float32;
  /// Absent where the rank is unknown.
  std::optional<Dims> dims;
  /// Present for a constant.
  Tensor value;
  /// The elements of a small integer tensor that is computed from shapes but is not constant.
  std::optional<Dims> elements;
  /// Present where the dtype is List.
  std::shared_ptr<const ListType> list;

  static Type of(const Tensor& constant) { return {constant.dtype(), to_dims(constant.shape()), constant}; }
  static Type of(DType dtype, const PartialShape& shape);
  static Type of(ListType list);

  bool has_rank() const { return dims.has_value(); }
  bool has_rank(int64_t rank) const { return dims && std::ssize(*dims) == rank; }
  /// Only where has_rank().
  int64_t rank() const { return std::ssize(*dims); }
  /// The size of an axis, which may count from the end. A new symbol where the rank is unknown.
  Dim dim(int64_t axis) const { return dims ? (*dims)[normalize_axis(axis, rank())] : Dim::unknown(); }
  /// The sizes of a tensor that must have this rank, with new symbols where the rank is unknown.
  Dims dims_of_rank(int64_t wanted) const;
  /// The shape, if every size is a number.
  std::optional<Shape> shape() const { return dims ? to_shape(*dims) : std::nullopt; }
  PartialShape partial_shape() const;
  bool is_constant() const { return value.has_value(); }

  /// The type of another tensor of this shape.
  Type with_dtype(DType other) const { return {other, dims}; }
  /// The type of another tensor of this dtype and shape.
  Type without_content() const { return {.dtype = dtype, .dims = dims, .list = list}; }
  /// The type of any value of this dtype.
  Type without_shape() const;
};

/// "float32[?,224,224,3]"
std::string to_string(const Type& type);

/// Whether the two are proven to have one shape.
inline bool same_shape(const Type& a, const Type& b) { return a.dims && a.dims == b.dims; }

/// A type that holds for a value of either.
Type common_type(const Type& a, const Type& b);

}  // namespace thaw
