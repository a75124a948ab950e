#pragma once

#include <string_view>

#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/translate/table.h"

// OpenCV's users describe a network by a text graph that takes its weights from a frozen graph. It has no type
// attributes, adds ops, and gives some of TensorFlow's another meaning.
namespace thaw::tf::opencv {

/// Marks the nodes whose op has the dialect's meaning.
constexpr std::string_view kPrefix = "OpenCV:";

/// The op as the file spells it.
inline std::string_view without_prefix(std::string_view op) {
  return op.substr(op.starts_with(kPrefix) ? kPrefix.size() : 0);
}

/// The text graph's nodes as TensorFlow or add_ops would read them, with those of `weights` that they need.
Source combine(Source text_graph, Source weights);

void add_ops(Table& table);

}  // namespace thaw::tf::opencv
