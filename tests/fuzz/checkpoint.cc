// Reads changed checkpoints, whose checksums are put right first. Only an Error may come of it.
//
// An input is a letter for its kind, and then parts with kGap between them, so that a part can grow and shrink:
//   1  keys and values in turn, of version 1
//   2  the data file, and then keys and values in turn, of version 2
//   B  a block and perhaps the index block, of a table of each version
//   F  a whole table of each version
//   S  the state file of a folder with two checkpoints

#include "frontends/tensorflow/formats/checkpoint.h"

#include "../unit/support/tables.h"
#include "core/budget.h"
#include "core/tensor.h"
#include "frontends/tensorflow/formats/checkpoint.pb.h"
#include "frontends/tensorflow/formats/locate.h"
#include "harness.h"
#include "io/byte_reader.h"

namespace thaw::fuzz {
namespace {

constexpr std::string_view kGap = "<|>";
constexpr const char* kDataFile = "v2.data-00000-of-00001";

using Parts = std::vector<std::string>;
using Entries = std::map<std::string, std::string>;

Parts parts_of(std::string_view input) {
  Parts parts;
  for (size_t end = 0; (end = input.find(kGap)) != std::string_view::npos; input.remove_prefix(end + kGap.size()))
    parts.emplace_back(input.substr(0, end));
  parts.emplace_back(input);
  return parts;
}

Entries entries_of(const Parts& parts, size_t first) {
  Entries entries;
  for (size_t i = first; i + 1 < parts.size(); i += 2) entries[parts[i]] = parts[i + 1];
  return entries;
}

void put_checksum_right(std::string& value, std::string_view data) {
  tf::proto::BundleEntry entry;
  if (!entry.ParseFromString(value) || static_cast<size_t>(entry.offset()) > data.size()) return;
  io::ByteReader reader(data.substr(entry.offset(), entry.size()));
  tf::Checksum checksum;
  std::uint64_t strings = entry.dtype() == tf::proto::DT_STRING ? 1 : 0;
  for (const auto& dim : entry.shape().dim()) strings *= dim.size();
  succeeds([&] {
    for (; strings > 0; --strings) {
      const std::uint64_t length = reader.varint();
      checksum.add({reinterpret_cast<const char*>(&length), length <= UINT32_MAX ? 4U : 8U});
    }
  });
  entry.set_crc32c(checksum.add(reader.rest()).masked());
  value = entry.SerializeAsString();
}

void read_all(const char* name, std::string_view table) {
  succeeds([&] {
    const tf::Checkpoint checkpoint(as_file(name, table));
    for (const std::string& key : checkpoint.keys()) {
      // A cast looks at each element.
      succeeds([&] { converted(checkpoint.read(key), DType::Float32); });
    }
  });
}

void read_as_both(std::string_view table) {
  as_file(kDataFile, table);
  read_all("v1", table);
  read_all("v2.index", table);
}

void follow_state(std::string_view state) {
  as_file("a.index", "");
  as_file("b.index", "");
  as_file("checkpoint", state);
  if (tf::checkpoint_prefix(scratch()).parent_path() != scratch()) __builtin_trap();
}

void try_input(char kind, std::string_view rest) {
  const Parts parts = parts_of(rest);
  if (kind == '1') {
    read_all("v1", tf::table_of(tf::block_of(entries_of(parts, 0))));
  } else if (kind == '2') {
    Entries entries = entries_of(parts, 1);
    for (auto& [key, value] : entries) {
      if (!key.empty()) put_checksum_right(value, parts[0]);
    }
    as_file(kDataFile, parts[0]);
    read_all("v2.index", tf::table_of(tf::block_of(entries)));
  } else if (kind == 'B') {
    read_as_both(tf::table_of(parts[0], parts.size() > 1 ? parts[1] : ""));
  } else if (kind == 'F') {
    read_as_both(rest);
  } else if (kind == 'S') {
    follow_state(rest);
  }
}

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw::fuzz;
  if (size == 0) return -1;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  succeeds([&] { thaw::Budget(kLimits).govern([&] { try_input(input[0], input.substr(1)); }); });
  return 0;
}
