#pragma once

#include <filesystem>

#include "tools/pictures/convert.h"
#include "tools/tables/examples.h"

namespace thaw::tools {

enum class DataFormat : std::uint8_t { Table, Json, Spreadsheet, Other };

/// By its extension, or else by how it begins.
DataFormat data_format(const std::filesystem::path& file, std::string_view head);

/// A file as a value for `input`. An .npy array is taken as it is. A string input gets any other file's bytes, unless
/// the options are those of a table.
Feed read_feed(const TensorInfo& input, const std::filesystem::path& file, const Preparation& preparation,
               const TableOptions& table);

struct Data {
  Batch batch;
  /// What the user should be told about how it was read.
  std::string note;
};

/// All of a table or a JSON file, for one input or several.
Data read_data(const std::vector<TensorInfo>& inputs, const std::filesystem::path& file, const TableOptions& table);

/// A value to time a model with, the same on every call. An open first size is 1; any other is refused.
Tensor invent_feed(const TensorInfo& input);

}  // namespace thaw::tools
