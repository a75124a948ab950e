#pragma once

#include <map>
#include <string>

#include "frontends/tensorflow/formats/checkpoint.h"
#include "frontends/tensorflow/formats/source.h"

namespace thaw::tf {

namespace proto {
class MetaGraph;
}

LoadInfo read_load_info(const proto::MetaGraph& meta_graph);

/// For a checkpoint's meta graph. Restoring one runs no init op, even if an export has left some behind.
void drop_init_ops(proto::MetaGraph& meta_graph);

/// The checkpoint's key for each object that is a variable. As in TensorFlow, an object is known by its way from the
/// root, so the checkpoint may be another than the model's own.
std::map<int, std::string> keys_of_objects(const ObjectGraph& graph, const Checkpoint& checkpoint);

}  // namespace thaw::tf
