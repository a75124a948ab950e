#include <nlohmann/json.hpp>

#include <fstream>
#include <set>

#include "frontends/tensorflow/formats/locate.h"
#include "frontends/tensorflow/formats/model_file.h"
#include "frontends/tensorflow/import.h"
#include "frontends/tensorflow/loading/assets.h"
#include "frontends/tensorflow/translate/attribute_check.h"
#include "support/files.h"

namespace thaw::tf {
namespace {

namespace fs = std::filesystem;
using frontends::Trace;

Trace trace_of(const fs::path& folder) {
  const auto about = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  Trace trace;
  if (about.contains("config")) return trace;  // OpenCV's dialect has no registry.
  Source source = read_model(folder / about.at("model").get<std::string>(), {});
  if (about.contains("checkpoint")) source.checkpoint = folder / about.at("checkpoint").get<std::string>();
  attach_assets(source, {});
  const LoadOptions options{.outputs = about.at("outputs"), .signature = about.value("signature", "")};
  try {
    import_model(source, find_endpoints(source, options, {}), {.options = options, .trace = &trace});
  } catch (const frontends::Untranslatable&) {  // NOLINT(bugprone-empty-catch): it is traced even so.
  }
  return trace;
}

// A failure here names an attribute that a translator must ask for, or that harmless_attributes.cc must list. Where the
// translator does ask, the op lacks a conformance case.
TEST(Translators, ReadEveryAttributeThatIsNotHarmless) {
  std::map<std::string, std::set<std::string>> asked;
  for (const auto& entry :
       fs::recursive_directory_iterator(test_data("../../../conformance/cases").lexically_normal())) {
    if (entry.path().filename() != "case.json" || entry.path().parent_path().parent_path().filename() == "keras")
      continue;
    for (const frontends::TracedNode& node : trace_of(entry.path().parent_path()))
      asked[node.op].insert(node.asked_attributes.begin(), node.asked_attributes.end());
  }
  for (const auto& [op, entry] : builtin_translators().entries()) {
    asked[op].insert("f");  // A trace has a call's nodes in its place, and there are none without this.
    for (const std::string& attribute : attributes_to_read(op))
      EXPECT_TRUE(asked[op].contains(attribute)) << op << " does not read " << attribute;
  }
}

}  // namespace
}  // namespace thaw::tf
