#include "tools/tables/result_table.h"

#include <algorithm>
#include <utility>

#include "core/tensor.h"
#include "io/csv.h"

namespace thaw::tools {
namespace {

bool has_first_size(const Tensor& tensor, int64_t size) { return tensor.rank() > 0 && tensor.shape()[0] == size; }

/// Each with a comma before it, and with all the digits that it has.
void append_cells(const Tensor& tensor, std::string& row) {
  if (is_half(tensor.dtype())) return append_cells(converted(tensor, DType::Float32), row);
  dispatch(kNumbers | kBool | Types<std::string>(), tensor.dtype(), [&]<class T>() {
    for (const T& value : tensor.values<T>()) {
      row += ',';
      if constexpr (std::is_same_v<T, std::string>) {
        row += io::csv_cell(value);
      } else if constexpr (kIsComplex<T>) {
        row += text("({}{:+}j)", value.real(), value.imag());
      } else {
        row += text("{}", value);
      }
    }
  });
}

std::string finding_cells(const Finding& finding) {
  std::string cells =
      text(",{},{},{}", finding.id, finding.label.empty() ? "" : io::csv_cell(finding.label), finding.score);
  if (const auto& box = finding.box) cells += text(",{},{},{},{}", box->left, box->top, box->right, box->bottom);
  return cells;
}

std::string top_header(size_t count) {
  if (count == 1) return ",class,label,score";
  std::string header;
  for (size_t rank = 1; rank <= count; ++rank) header += text(",class_{0},label_{0},score_{0}", rank);
  return header;
}

std::string line(const std::string& cells) { return (cells.empty() ? cells : cells.substr(1)) + '\n'; }

}  // namespace

int64_t count_examples(const Tensors& feeds, const Tensors& results) {
  for (const auto& [name, feed] : feeds) {
    if (feed.rank() == 0) continue;
    const int64_t count = feed.shape()[0];
    if (std::ranges::all_of(results, [&](const auto& result) { return has_first_size(result.second, count); }))
      return count;
  }
  return 1;
}

Tensors example_of(const Tensors& results, int64_t index, int64_t count) {
  if (count == 1) return results;
  Tensors example;
  for (const auto& [name, tensor] : results) {
    require(has_first_size(tensor, count), ErrorKind::BadInput,
            "output '{}' is {}, which has no row for each of {} examples. Choose others with --output, or run the "
            "table as one input with --save OUT.npz.",
            name, tensor, count);
    Shape shape = tensor.shape();
    shape[0] = 1;
    Tensor& part = example[name] = uninitialized(tensor.dtype(), std::move(shape));
    copy_elements(tensor, index * part.size(), part, 0, part.size());
  }
  return example;
}

ResultTable::ResultTable(const std::vector<TensorInfo>& outputs) {
  for (const TensorInfo& output : outputs) names_.push_back(output.name);
}

std::string ResultTable::output_header(const Tensors& results) {
  std::string header;
  for (const std::string& name : names_) {
    const int64_t size = sizes_.emplace_back(results.at(name).size());
    for (int64_t i = 0; i < size; ++i) header += ',' + io::csv_cell(size == 1 ? name : text("{}_{}", name, i));
  }
  return header;
}

std::string ResultTable::output_row(const Tensors& results) const {
  std::string row;
  for (size_t i = 0; i < names_.size(); ++i) {
    const Tensor& tensor = results.at(names_[i]);
    require(tensor.size() == sizes_[i], ErrorKind::BadInput,
            "output '{}' has {} values for this example and {} for the first, so they fit no table. Use --json.",
            names_[i], tensor.size(), sizes_[i]);
    append_cells(tensor, row);
  }
  return row;
}

std::string ResultTable::rows(const FileReport& example) {
  std::string lines;
  if (!std::exchange(has_header_, true)) {
    lines = line((example.file ? ",file" : "") + (example.detections ? ",class,label,score,left,top,right,bottom"
                                                  : example.top      ? top_header(example.top->size())
                                                                     : output_header(*example.outputs)));
  }
  std::string row = example.file ? ',' + io::csv_cell(*example.file) : "";
  if (example.detections) {
    for (const Finding& finding : *example.detections) lines += line(row + finding_cells(finding));
    return lines;
  }
  if (!example.top) return lines + line(row + output_row(*example.outputs));
  for (const Finding& finding : *example.top) row += finding_cells(finding);
  return lines + line(row);
}

}  // namespace thaw::tools
