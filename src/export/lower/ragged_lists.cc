// A list whose elements may differ in shape becomes two tensors. The buffer has a zero, and then the numbers of each
// element that was ever written. Row i + 1 of the table has element i's start in the buffer and its shape, or -1s while
// it is unwritten. Row 0 has what is known of the shape that such an element reads as.

#include "export/lower/parts.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/ragged.h"

namespace thaw::exporting {
namespace {

using ops::concat;
using ops::select;

Expr known_or(Expr sizes, Expr others) { return select(less(sizes, 0), others, sizes); }

/// A shape in which a negative size is open.
Expr shape_hint(Expr hint, int64_t rank) {
  return as_int32(hint.type().has_rank(1) ? reshape(hint, Ints{rank}) : hint.ints(Ints(rank, -1)));
}

/// The table's rows for elements that start at these places, and have one shape.
Expr entries(Expr starts, Expr shape) {
  return concat({expand_dims(starts, 1), broadcast_to(shape, concat({shape_of(starts), shape_of(shape)}, 0))}, 1);
}

Expr header(Expr shape) { return entries(as_int32(shape.ints({-1})), shape); }

Expr product_of(Expr sizes) {
  require(sizes.type().dim(0).is_number(), "the rank of its list's elements is not known");
  Expr product = sizes.scalar(1);
  for (const int64_t axis : iota(sizes.type().dim(0).number())) product = product * item(sizes, axis);
  return product;
}

struct RaggedList {
  Expr buffer;
  Expr table;

  static RaggedList blank(DType dtype, Expr length, Expr shape) {
    return RaggedList{length.with(Tensor(dtype, {1})), header(shape)}.lengthened(length);
  }

  Parts parts() const { return {{buffer, table}}; }
  int64_t rank() const { return table.type().dim(1).number() - 1; }
  Expr length() const { return dim_of(table, 0) - 1; }

  RaggedList lengthened(Expr wanted) const {
    const Expr lacking = larger(as_int64(reshape(wanted, Ints{})) - length(), 0);
    return {buffer, padded_after(table, 0, lacking, -1)};
  }

  /// Row i of `rows` is written at indices[i].
  RaggedList with_rows(Expr indices, Expr rows, bool grows) const {
    const Expr places = concat({as_int32(indices.ints({0})), as_int32(indices) + 1}, 0);
    const Expr shape = as_int32(slice(shape_of(rows), 1));
    const Expr starts = as_int32(dim_of(buffer, 0)) + range_to(as_int32(dim_of(rows, 0))) * product_of(shape);
    const Expr room = grows ? lengthened(reduce(R::Max, places, {0})).table : table;
    return {concat({buffer, flat(rows)}, 0),
            emit(ops::ScatterNd{}, {room, expand_dims(places, 1), concat({header(shape), entries(starts, shape)}, 0)})};
  }

  /// The shape of the written ones among these entries, or else the one that unwritten elements read as.
  Expr shape_among(Expr rows, Expr hint) const {
    const Expr written = reduce(R::Max, concat({rows, header(as_int32(rows.ints(Ints(rank(), -1))))}, 0), {0});
    return known_or(slice(written, 1), unwritten_shape(hint));
  }

  Expr unwritten_shape(Expr hint) const { return known_or(shape_hint(hint, rank()), slice(item(table, 0), 1)); }

  /// [starts, count], with zeros for a negative start.
  Expr read(Expr starts, Expr count) const {
    const Expr column = expand_dims(starts, 1);
    return gather(buffer, (column + range_to(count)) * as_int32(less(0, column)));
  }
};

/// It keeps the sizes that the list's type knew.
Expr in_shape(Expr x, Expr shape, const Type& type) {
  if (!type.has_rank()) return reshape(x, shape);
  Exprs sizes;
  for (const Dim& size : *type.dims)
    sizes.push_back(size.is_number() ? shape.scalar(size.number()) : item(shape, std::ssize(sizes)));
  return reshape(x, stack(sizes));
}

Expr column_of(Expr table, int64_t index) { return gather(table, table.integer(index), 1); }

Expr elements_at(const RaggedList& list, Expr indices, Expr hint, const Type& type) {
  const Expr rows = gather(list.table, as_int32(flat(indices)) + 1);
  const Expr shape = list.shape_among(rows, hint);
  return in_shape(list.read(column_of(rows, 0), product_of(shape)), concat({as_int32(shape_of(indices)), shape}, 0),
                  type);
}

Expr splits_of(Expr lengths) {
  return emit(ops::Cumulative{.exclusive = true}, {padded_after(lengths, 0, lengths.integer(1)), lengths.integer(0)});
}

Parts joined_elements(const RaggedList& list, const Parts& in, const Type& type) {
  const Expr rows = slice(list.table, 1);
  const Expr starts = column_of(rows, 0);
  const Expr row_shape = slice(list.shape_among(rows, in[1][0]), 1);
  Expr unwritten = slice(list.unwritten_shape(in[1][0]), 0, 1);
  if (in.size() > 2) {
    const Expr given = as_int32(flat(in[2][0]));
    unwritten = gather(concat({given, unwritten}, 0), smaller(range_to(list.length()), dim_of(given, 0)));
  }
  const Expr lengths = known_or(column_of(rows, 1), unwritten);
  const Expr splits = splits_of(lengths);
  const Expr total = gather(splits, list.length());
  const Expr owners = emit(ops::RowIds{}, {as_int64(splits), as_int64(total)});
  const Expr size = product_of(row_shape);
  const Expr start = gather(starts, owners);
  const Expr places = select(less(start, 0), start, start + (range_to(total) - gather(splits, owners)) * size);
  return {{in_shape(list.read(places, size), concat({expand_dims(total, 0), row_shape}, 0), type)},
          {as_int64(lengths)}};
}

RaggedList pieces_of(Expr x, Expr lengths) {
  const Expr shape = as_int32(shape_of(x));
  const Expr row_shape = slice(shape, 1);
  const Expr starts = slice(splits_of(lengths), 0, -1) * product_of(row_shape) + 1;
  const Expr rows = concat({expand_dims(starts, 1), entries(lengths, row_shape)}, 1);
  return {concat({x.with(Tensor(x.dtype(), {1})), flat(x)}, 0), concat({header(shape), rows}, 0)};
}

}  // namespace

OutputTypes ragged_list_types(DType dtype, int64_t rank) {
  return {Type::of(dtype, Shape{-1}), Type::of(DType::Int32, Shape{-1, rank + 1})};
}

Parts build_on_ragged_list(const Node& node, const Parts& in, int64_t rank) {
  const Expr& first = in[0][0];
  if (const auto* op = node.as<ops::ListReserve>())
    return RaggedList::blank(op->dtype, first, shape_hint(in[1][0], rank)).parts();
  if (node.is<ops::ListSplit>()) return pieces_of(first, as_int32(in[1][0])).parts();
  if (node.is<ops::ListFromTensor>()) {
    const RaggedList list = RaggedList::blank(first.dtype(), dim_of(first, 0), as_int32(slice(shape_of(first), 1)));
    return list.with_rows(range_to(dim_of(first, 0)), first, false).parts();
  }
  const RaggedList list{first, in[0][1]};
  if (node.is<ops::ListLength>()) return {{as_int32(list.length())}};
  if (node.is<ops::ListZeros>())
    return RaggedList{broadcast_to(first.with(Tensor(first.dtype(), {})), shape_of(first)), list.table}.parts();
  const Expr& second = in[1][0];
  if (node.is<ops::ListGet>()) return {{elements_at(list, second, in[2][0], node.output()->type)}};
  if (node.is<ops::ListConcat>()) return joined_elements(list, in, node.output()->type);
  if (node.is<ops::ListResize>())
    return RaggedList{first, gather(list.lengthened(second).table, range_to(reshape(second, Ints{}) + 1))}.parts();
  require(node.is<ops::ListSet, ops::ListScatter>(), "the elements of its list may differ in shape");
  const Expr rows = node.is<ops::ListSet>() ? expand_dims(in[2][0], 0) : in[2][0];
  return list.with_rows(flat(second), rows, node.output()->type.list->grows).parts();
}

}  // namespace thaw::exporting
