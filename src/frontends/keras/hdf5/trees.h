#pragma once

// The B-trees and the fractal heap, in which HDF5 keeps links, attributes and chunks.

#include <functional>
#include <vector>

#include "frontends/keras/hdf5/reader.h"

namespace thaw::keras::hdf5 {

/// Visits each child of the leaves of a version 1 B-tree, with the key before it.
void walk_old_tree(Reader& reader, Address root, uint64_t key_bytes, const std::function<void(Fields, Address)>& visit);

/// Visits each record of a version 2 B-tree, in no particular order.
void walk_new_tree(Reader& reader, Address header, const std::function<void(Fields)>& visit);

/// The messages in a fractal heap. Each record of the version 2 B-tree `index` has the id of one, `id_offset` bytes in.
std::vector<Fields> heap_messages(Reader& reader, Address heap, Address index, uint64_t id_offset);

}  // namespace thaw::keras::hdf5
