#pragma once

#include <functional>

#include "frontends/keras/hdf5/header.h"

namespace thaw::keras::hdf5 {

struct Chunk {
  Address address = kNoAddress;
  /// In the file.
  uint64_t size = 0;
  /// Bit i is set where filter i was not applied.
  uint64_t skipped_filters = 0;
};

/// Where the chunks of a dataset lie.
struct ChunkIndex {
  /// `layout` is the rest of a layout message of this version, after its class. The reader must outlive the index.
  ChunkIndex(Reader& reader, uint64_t version, Fields layout, const Dataspace& space);

  Shape chunk_shape;
  uint64_t chunk_bytes = 0;
  /// A chunk that reaches beyond the dataset has not been through the filters.
  bool has_plain_edges = false;
  /// Takes a position that is counted in chunks.
  std::function<Chunk(const Ints&)> find;
};

}  // namespace thaw::keras::hdf5
