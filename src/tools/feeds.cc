#include "tools/feeds.h"

#include <strings.h>

#include <algorithm>
#include <random>

#include "core/concerning.h"
#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "io/unicode.h"
#include "media/picture.h"
#include "media/wav.h"
#include "tools/json_feeds.h"
#include "tools/sound.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& file, std::initializer_list<const char*> extensions) {
  return std::ranges::any_of(extensions,
                             [&](const char* one) { return strcasecmp(file.extension().c_str(), one) == 0; });
}

Data parse_data(const std::vector<TensorInfo>& inputs, DataFormat format, std::string& bytes,
                const TableOptions& table) {
  if (format == DataFormat::Json && table.is_default()) return {json_feeds(inputs, io::as_utf8(bytes))};
  const io::Stream stream(fmemopen(bytes.data(), bytes.size(), "rb"));
  require(stream != nullptr, ErrorKind::Limit, "out of memory");
  ExampleReader examples(stream.get(), inputs, table);
  return {examples.rest(), examples.note()};
}

}  // namespace

DataFormat data_format(const fs::path& file, std::string_view head) {
  if (io::is_npy(head)) return DataFormat::Other;
  if (has_extension(file, {".xlsx", ".xlsm", ".xls", ".ods", ".parquet"})) return DataFormat::Spreadsheet;
  if (has_extension(file, {".csv", ".tsv"})) return io::is_npz(head) ? DataFormat::Spreadsheet : DataFormat::Table;
  if (has_extension(file, {".json", ".jsonl"})) return DataFormat::Json;
  head = head.substr(0, 4096);
  const auto is_control = [](unsigned char letter) { return letter < '\t' || (letter > '\r' && letter < ' '); };
  if (head.empty() || (!io::has_byte_order_mark(head) && std::ranges::any_of(head, is_control)))
    return DataFormat::Other;
  const size_t first = head.find_first_not_of(std::string_view(" \t\r\n\0\xEF\xBB\xBF\xFE\xFF", 10));
  return first != std::string_view::npos && (head[first] == '[' || head[first] == '{') ? DataFormat::Json
                                                                                       : DataFormat::Table;
}

Feed read_feed(const TensorInfo& input, const fs::path& file, const Preparation& preparation,
               const TableOptions& table) {
  std::string bytes = io::read_file(file);
  const bool is_encoded = input.dtype == DType::String && !io::is_npy(bytes) && table.is_default();
  if (!is_encoded) io::refuse_failed_download(file, bytes);
  return concerning(file.string(), [&]() -> Feed {
    if (is_encoded) return {scalar_tensor(bytes).reshaped(Shape(input.shape ? input.shape->size() : 0, 1))};
    if (io::is_npy(bytes)) return {io::decode_npy(bytes)};
    const DataFormat format = data_format(file, bytes);
    require(format != DataFormat::Spreadsheet, "this is a spreadsheet or another binary table. Save it as CSV.");
    if (format != DataFormat::Other) {
      const Data data = parse_data({input}, format, bytes, table);
      return {.value = data.batch.feeds.at(input.name), .note = data.note};
    }
    require(!io::is_npz(bytes), "an .npz archive names its own tensors. Feed it with --inputs.");
    if (media::is_wav(bytes)) return sound_feed(input, bytes);
    if (media::picture_format(bytes) != media::PictureFormat::None) return picture_feed(input, bytes, preparation);
    media::refuse_other_media(bytes);
    fail("neither an .npy array, a table, JSON, a WAV file, nor a JPEG, PNG, BMP, GIF or WebP picture");
  });
}

Data read_data(const std::vector<TensorInfo>& inputs, const fs::path& file, const TableOptions& table) {
  std::string bytes = io::read_file(file);
  io::refuse_failed_download(file, bytes);
  return concerning(file.string(), [&] { return parse_data(inputs, data_format(file, bytes), bytes, table); });
}

Tensor invent_feed(const TensorInfo& input) {
  Shape shape = input.shape.value_or(Shape{});
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  require(input.shape && std::ranges::count(shape, -1) == 0,
          "input '{0}' is {1}. Give its sizes with --shape {0}=SIZES, or feed it with --inputs.", input.name,
          type_text(input));
  // Other integers are often indices, for which only 0 is safe.
  if (!is_float(input.dtype) && input.dtype != DType::UInt8) return {input.dtype, shape};

  Tensor noise(DType::Float32, shape);
  std::minstd_rand generator;
  std::uniform_real_distribution<float> draw(0, input.dtype == DType::UInt8 ? 255 : 1);
  for (float& value : noise.values<float>()) value = draw(generator);
  return converted(noise, input.dtype);
}

}  // namespace thaw::tools
