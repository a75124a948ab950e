#include "frontends/keras/hdf5/file.h"

#include <algorithm>

#include "frontends/keras/hdf5/trees.h"

namespace thaw::keras::hdf5 {
namespace {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1A\n";

/// A block of the user's may come first, whose size is a power of two.
std::optional<uint64_t> find_superblock(const Bytes& bytes) {
  constexpr uint64_t kLeastUserBlock = 512;
  constexpr uint64_t kLargestUserBlock = 1U << 16U;
  for (uint64_t offset = 0; offset <= kLargestUserBlock; offset = std::max(kLeastUserBlock, 2 * offset)) {
    if (bytes.peek(offset, kSignature.size()) == kSignature) return offset;
  }
  return std::nullopt;
}

uint64_t padded(uint64_t size) { return (size + 7) / 8 * 8; }

std::string up_to_nul(std::string_view bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); }

[[noreturn]] void refuse_link(std::string_view name, bool is_external) {
  fail(ErrorKind::Unsupported, "'{}' is {}, which thaw does not follow. Save the model with its data in one file.",
       name, is_external ? "an external link to another file" : "a soft link");
}

void add_link(Fields message, File::Links& links) {
  enum : std::uint8_t { kLengthWidth = 3, kHasOrder = 4, kHasType = 8, kHasEncoding = 16 };
  enum : std::uint8_t { kHard, kSoft };
  const uint64_t flags = message.skip(1).number(1);
  const uint64_t type = flags & kHasType ? message.number(1) : uint64_t{kHard};
  message.skip((flags & kHasOrder ? 8 : 0) + (flags & kHasEncoding ? 1 : 0));
  const std::string_view name = message.take(message.number(1U << (flags & kLengthWidth)));
  if (type != kHard) refuse_link(name, type != kSoft);
  links.emplace(name, message.address());
}

/// The link or attribute messages of an object: those in its header, and those in the heap that it has once they are
/// many.
std::vector<Fields> messages_of(Reader& reader, const Header& header, MessageType type) {
  const bool is_link = type == MessageType::Link;
  std::vector<Fields> messages = header.all(type);
  std::optional<Fields> info = header.find(is_link ? MessageType::LinkInfo : MessageType::AttributeInfo);
  if (!info) return messages;
  const bool has_order = (info->skip(1).number(1) & 1U) != 0;
  if (has_order) info->skip(is_link ? 8 : 2);
  const Address heap = info->address();
  std::ranges::move(heap_messages(reader, heap, info->address(), is_link ? 4 : 0), std::back_inserter(messages));
  return messages;
}

struct Attribute {
  std::string name;
  Fields datatype;
  Fields dataspace;
  Fields data;

  static Attribute of(Fields message) {
    const uint64_t version = message.number(1);
    expect(version >= 1 && version <= 3, "an attribute");
    const auto part = [&](uint64_t size) { return message.record(version == 1 ? padded(size) : size); };
    const uint64_t name_size = message.skip(1).number(2);
    const uint64_t datatype_size = message.number(2);
    const uint64_t dataspace_size = message.number(2);
    if (version == 3) message.skip(1);
    return {up_to_nul(part(name_size).take(name_size)), part(datatype_size), part(dataspace_size),
            message.record(message.left())};
  }
};

}  // namespace

struct File::Superblock {
  Bytes bytes;
  Widths widths;
  Address root;
};

bool File::is_hdf5(const Bytes& bytes) { return find_superblock(bytes).has_value(); }

File::Superblock File::read_superblock(const Bytes& bytes) {
  constexpr uint64_t kLongest = 128;
  const std::optional<uint64_t> start = find_superblock(bytes);
  require(start.has_value(), "this is no HDF5 file");
  const std::string block = bytes.peek(*start, kLongest);
  Fields head(block, {});
  const uint64_t version = head.skip(kSignature.size()).number(1);
  require(version <= 3, ErrorKind::Unsupported, "the HDF5 file is damaged, or has the unknown version {}", version);
  const bool is_old = version < 2;
  head.skip(is_old ? 4 : 0);
  const Widths widths{head.number(1), head.number(1)};
  for (const uint64_t width : {widths.address, widths.length}) expect(width == 4 || width == 8, "its superblock");

  Fields fields(block, widths);
  fields.skip(head.position() + (is_old ? 9 + 4 * version : 1));
  const Address end = fields.skip(2 * widths.address).address();
  require(end <= bytes.size(), "the file is truncated: it has {} bytes, but needs {}. Fetch it again.", bytes.size(),
          end);
  fields.skip(is_old ? widths.address + widths.length : 0);
  return {bytes.part(*start, bytes.size() - *start), widths, fields.address()};
}

File::File(const Bytes& bytes) : File(read_superblock(bytes)) {}

File::File(const Superblock& superblock) : reader_(superblock.bytes, superblock.widths), root_(superblock.root) {}

bool File::is_dataset(Address object) { return Header(reader_, object).find(MessageType::Layout).has_value(); }

void File::add_old_links(Fields symbol_table, Links& links) {
  constexpr uint64_t kSoftLink = 2;
  const Widths widths = reader_.widths();
  const Address tree = symbol_table.address();
  Fields heap = reader_.at(symbol_table.address(), 8 + 2 * widths.length + widths.address);
  const uint64_t heap_size = heap.signature("HEAP").skip(4).length();
  Fields heap_data = reader_.at(heap.skip(widths.length).address(), heap_size);
  const std::string_view names = heap_data.take(heap_size);
  uint64_t name_bytes = 0;
  walk_old_tree(reader_, tree, widths.length, [&](const Fields& /*key*/, Address node) {
    const uint64_t count = reader_.at(node, 8).signature("SNOD").skip(2).number(2);
    Fields entries = reader_.at(node + 8, count * (widths.length + widths.address + 24));
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t offset = entries.length();
      expect(offset < names.size(), "a group");
      const std::string name = up_to_nul(names.substr(offset));
      name_bytes += name.size();
      expect(name_bytes <= names.size(), "a group");
      links.emplace(name, entries.address());
      if (entries.number(4) == kSoftLink) refuse_link(name, false);
      entries.skip(20);
    }
  });
}

const File::Links& File::links(Address group) {
  if (const auto known = links_.find(group); known != links_.end()) return known->second;
  const Header header(reader_, group);
  Links links;
  if (const std::optional<Fields> table = header.find(MessageType::SymbolTable)) add_old_links(*table, links);
  for (Fields& message : messages_of(reader_, header, MessageType::Link)) add_link(std::move(message), links);
  return links_[group] = std::move(links);
}

std::optional<Address> File::find(Address group, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name.empty()) continue;
    const Links& members = links(group);
    const auto member = members.find(name);
    if (member == members.end()) return std::nullopt;
    group = member->second;
  }
  return group;
}

const std::map<std::string, Fields, std::less<>>& File::attributes(Address object) {
  if (const auto known = attributes_.find(object); known != attributes_.end()) return known->second;
  std::map<std::string, Fields, std::less<>> by_name;
  for (const Fields& message : messages_of(reader_, Header(reader_, object), MessageType::Attribute))
    by_name.emplace(Attribute::of(message).name, message);
  return attributes_[object] = std::move(by_name);
}

std::string File::variable_string(Fields& data) {
  const uint64_t length = data.number(4);
  const Address heap = data.address();
  const uint64_t index = data.number(4);
  if (length == 0) return "";
  const auto [objects, is_new] = global_heaps_.try_emplace(heap);
  if (is_new) {
    // The heap and each of its objects begin with as many bytes.
    const uint64_t head_size = padded(8 + reader_.widths().length);
    const uint64_t size = reader_.at(heap, head_size).signature("GCOL").skip(4).length();
    Fields content = reader_.at(heap, size);
    for (content.skip(head_size); content.left() >= head_size;) {
      Fields head = content.record(head_size);
      const uint64_t number = head.number(2);
      if (number == 0) break;  // The free space.
      objects->second[number] = heap + content.position();
      content.skip(padded(head.skip(6).length()));
    }
  }
  const auto object = objects->second.find(index);
  expect(object != objects->second.end(), "a string");
  return std::string(reader_.at(object->second, length).take(length));
}

std::optional<std::vector<std::string>> File::strings(Address object, std::string_view attribute) {
  const auto& all = attributes(object);
  const auto found = all.find(attribute);
  if (found == all.end()) return std::nullopt;
  Attribute parts = Attribute::of(found->second);
  const Datatype type(parts.datatype);
  const int64_t count = element_count(Dataspace(parts.dataspace).shape);
  const bool is_fixed = type.kind == Datatype::Kind::FixedString;
  if (count > 0 && !is_fixed && type.kind != Datatype::Kind::VariableString) return std::nullopt;
  std::vector<std::string> strings;
  // The count is not trusted, so the list grows as the strings are read.
  while (std::ssize(strings) < count)
    strings.push_back(is_fixed ? up_to_nul(parts.data.take(type.size)) : variable_string(parts.data));
  return strings;
}

}  // namespace thaw::keras::hdf5
