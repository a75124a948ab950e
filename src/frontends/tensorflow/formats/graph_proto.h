#pragma once

#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

namespace proto {
class Graph;
class MetaGraph;
}  // namespace proto

/// These take the strings and tensors out of the message, so that weights are not copied.
Source take_source(proto::Graph& graph, const std::shared_ptr<const io::InputFile>& file);
Source take_source(proto::MetaGraph& meta_graph, const std::shared_ptr<const io::InputFile>& file);

}  // namespace thaw::tf
