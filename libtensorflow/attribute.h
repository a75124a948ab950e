#pragma once

// The values of attributes, from and to C's.

#include <string_view>

#include "graph/type.h"
#include "tensor.h"
#include "thaw_c_api.pb.h"

namespace thaw::capi {

/// Null if the node has none of that name.
const proto::AttrValue* find_attr(const proto::Node& node, std::string_view name);
void set_attr(proto::Node& node, std::string_view name, proto::AttrValue value);

/// Absent for an unknown rank.
PartialShape shape_of(const proto::Shape& message);
/// What a Placeholder says of itself, in a graph of this version.
PartialShape placeholder_shape(const proto::Node& node, int producer);
TF_Tensor tensor_of(const proto::Tensor& message);

/// A count of -1 is an unknown rank.
proto::Shape shape_message(const int64_t* dims, int count);
proto::Tensor tensor_message(const TF_Tensor& tensor);

proto::AttrValue string_attr(const void* value, size_t length);
proto::AttrValue int_attr(int64_t value);
proto::AttrValue float_attr(float value);
proto::AttrValue bool_attr(unsigned char value);
proto::AttrValue type_attr(TF_DataType value);
proto::AttrValue shape_attr(const int64_t* dims, int count);
proto::AttrValue tensor_attr(const TF_Tensor& value);

proto::AttrValue strings_attr(const void* const* values, const size_t* lengths, int count);
proto::AttrValue ints_attr(const int64_t* values, int count);
proto::AttrValue floats_attr(const float* values, int count);
proto::AttrValue bools_attr(const unsigned char* values, int count);
proto::AttrValue types_attr(const TF_DataType* values, int count);
proto::AttrValue shapes_attr(const int64_t* const* dims, const int* ranks, int count);

/// A list to which `add(list, index)` adds each item.
template <class Add>
proto::AttrValue list_attr(int count, const Add& add) {
  proto::AttrValue attr;
  proto::AttrValue::List& list = *attr.mutable_list();
  for (int index = 0; index < count; ++index) add(list, index);
  return attr;
}

}  // namespace thaw::capi
