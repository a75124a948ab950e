#include "frontends/tensorflow/formats/foreign.h"

#include <array>

#include "core/error.h"
#include "io/file.h"

namespace thaw::tf {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kFromKeras = "Give it as the model, from a file and not a pipe.";
constexpr std::string_view kFromOriginal = "Give the TensorFlow model that it was converted from.";
constexpr std::string_view kOnlyTensorFlow = "thaw reads TensorFlow and Keras models, and never runs a pickle.";
constexpr std::string_view kUnpack = "Unpack it first.";
constexpr std::string_view kModelFirst = "The model comes first, and its inputs after it.";

struct Kind {
  std::string_view name;
  std::string_view advice;
  std::string_view mark;
  size_t offset = 0;
  /// Must be somewhere in the beginning or the end, where a zip archive lists its entries.
  std::string_view mention;
};

constexpr std::string_view kZip = "PK\x03\x04";

/// The first that fits counts.
constexpr auto kKinds = std::to_array<Kind>({
    {"a TFLite model", kFromOriginal, "TFL3", 4},
    {"a Keras HDF5 (.h5) file", kFromKeras, "\x89HDF"},
    {"a Keras .keras file", kFromKeras, kZip, 0, "model.weights.h5"},
    {"a Keras .keras file", kFromKeras, kZip, 0, "keras_version"},
    {"a PyTorch model", kOnlyTensorFlow, kZip, 0, "/data.pkl"},
    {"a zip archive", kUnpack, kZip, 0, ".pb"},
    {"a zip archive of NumPy arrays (.npz)", kModelFirst, kZip, 0, ".npy"},
    {"a zip archive", kUnpack, kZip},
    {"an empty zip archive", "Fetch it again.", "PK\x05\x06"},
    {"a PyTorch model", kOnlyTensorFlow, "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46"},
    {"a Python pickle", kOnlyTensorFlow, "\x80\x02"},
    {"a Python pickle", kOnlyTensorFlow, "\x80\x03"},
    {"a Python pickle", kOnlyTensorFlow, "\x80\x04"},
    {"a Python pickle", kOnlyTensorFlow, "\x80\x05"},
    {"a safetensors file", "thaw reads TensorFlow and Keras models, in their own formats.", "\0\0\0\0{\""sv, 4},
    {"a gzip archive, such as a .tar.gz", kUnpack, "\x1F\x8B"},
    {"an xz archive", kUnpack, "\xFD\x37zXZ\0"sv},
    {"a bzip2 archive", kUnpack, "1AY&SY", 4},
    {"a zstd archive", kUnpack, "\x28\xB5\x2F\xFD"},
    {"a 7z archive", kUnpack, "7z\xBC\xAF"},
    {"a rar archive", kUnpack, "Rar!\x1A"},
    {"a tar archive", kUnpack, "ustar", 257},
    {"a NumPy array", kModelFirst, "\x93NUMPY"},
    {"a picture", kModelFirst, "\x89PNG"},
    {"a picture", kModelFirst, "\xFF\xD8\xFF"},
    {"an OpenVINO model", kFromOriginal, "<?xml", 0, "<net"},
    {"an XML document, such as a server's error message", "Fetch the file again.", "<?xml"},
    {"a TensorFlow.js model", kFromOriginal, "{", 0, "modelTopology"},
    {"a Keras model's JSON", kFromKeras, "{", 0, "class_name"},
    {"a Keras model's YAML", "Turn it into JSON with the same content.", "", 0, "\nclass_name: "},
    {"all zeros at its start, as after an unfinished download", "Fetch it again.", "\0\0\0\0\0\0\0\0\0\0\0\0"sv},
});

/// It opens with the version of its format, as a SavedModel does, whose version is 1.
bool is_onnx(std::string_view head) {
  constexpr std::string_view kNextFields = "\x12\x1A\x22\x28\x32\x3A\x42";
  return head.size() > 2 && head[0] == '\x08' && head[1] >= 3 && head[1] < 32 &&
         kNextFields.find(head[2]) != std::string_view::npos;
}

}  // namespace

void refuse_foreign_file(std::string_view head, std::string_view tail) {
  io::refuse_failed_download(head);
  for (const Kind& kind : kKinds) {
    const bool has_mark = head.size() > kind.offset && head.substr(kind.offset).starts_with(kind.mark);
    const auto mentions = [&](std::string_view bytes) { return bytes.find(kind.mention) != std::string_view::npos; };
    require(!has_mark || !(mentions(head) || mentions(tail)), "this is {}. {}", kind.name, kind.advice);
  }
  require(!is_onnx(head), "this is an ONNX model. {}", kFromOriginal);
}

}  // namespace thaw::tf
