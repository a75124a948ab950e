#include "frontends/tensorflow/formats/model_file.h"

#include <numeric>

#include "io/file.h"
#include "support/files.h"
#include "support/tables.h"

namespace thaw::tf {
namespace {

/// A binary GraphDef of one int32 Const.
std::string graph_of(size_t claimed_size, const Tensor& content) {
  const std::string bytes(reinterpret_cast<const char*>(content.bytes().data()), content.bytes().size());
  const std::string tensor = field(1, 3) + field(2, field(2, field(1, claimed_size))) + field(4, bytes);
  return field(1, field(1, "c") + field(2, "Const") + field(4, "/cpu:0") +
                      field(5, field(1, "value") + field(2, field(8, tensor))));
}

class LargeConstant : public testing::Test {
 protected:
  LargeConstant() { std::iota(values.data<int32_t>(), values.data<int32_t>() + values.size(), 0); }

  Tensor read(const std::string& bytes) const {
    io::write_file(folder / "model.pb", bytes);
    return read_model(folder / "model.pb", {}).nodes.at(0).attrs->tensor("value");
  }

  ScratchFolder folder;
  Tensor values{DType::Int32, {10000}};
};

TEST_F(LargeConstant, IsTheSameFromAFileAndFromMemory) {
  const std::string graph = graph_of(values.size(), values);
  EXPECT_TRUE(identical(read(graph), values));
  EXPECT_TRUE(identical(read(field(2, field(2, graph))), values));  // As a SavedModel.
  EXPECT_TRUE(identical(parse_model(graph, {}).nodes.at(0).attrs->tensor("value"), values));
}

TEST_F(LargeConstant, IsRefusedWhereBytesAreMissing) {
  const std::string graph = graph_of(values.size(), values);
  EXPECT_TRUE(refuses([&] { read(graph.substr(0, graph.size() - 1)); }, "truncated"));
  EXPECT_TRUE(refuses([&] { read(graph_of(values.size() + 1, values)); }, "holds 40000 bytes"));
}

}  // namespace
}  // namespace thaw::tf
