#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/tensorflow/translate/table.h"

// An attribute that is passed over in silence may mean a wrong number. So a translator asks for every attribute of its
// op, other than those that only count or type its inputs and outputs, or harmless_attributes.cc says why it need not.
namespace thaw::tf {

/// For a node that has been translated. Refuses an attribute that was not asked for, unless it has its default. That of
/// an attribute which TensorFlow's registry lacks is taken to be zero, false or empty.
void check_unread_attributes(const Context& context, const Bindings& outputs);

/// Those of TensorFlow's attributes of an op that its translator must ask for.
std::vector<std::string> attributes_to_read(std::string_view op);

bool is_harmless(std::string_view op, std::string_view attribute);

/// The dtype that stands for TensorFlow's inside a model. A variant, which holds a ragged tensor, is a string.
DType carried_dtype(DataType type);

}  // namespace thaw::tf
