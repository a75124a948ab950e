#pragma once

// An object's header, and the messages in it that groups, datasets and attributes have in common.

#include <optional>
#include <vector>

#include "core/shape.h"
#include "frontends/keras/hdf5/reader.h"

namespace thaw::keras::hdf5 {

enum class MessageType : std::uint16_t {
  Dataspace = 1,
  LinkInfo = 2,
  Datatype = 3,
  Link = 6,
  ExternalFiles = 7,
  Layout = 8,
  Filters = 11,
  Attribute = 12,
  Continuation = 16,
  SymbolTable = 17,
  AttributeInfo = 21,
};

class Header {
 public:
  Header(Reader& reader, Address address);

  std::vector<Fields> all(MessageType type) const;
  std::optional<Fields> find(MessageType type) const;
  /// Refuses a header that has none.
  Fields get(MessageType type) const;

 private:
  struct Message {
    MessageType type;
    bool is_shared;
    Fields body;
  };

  std::vector<Message> messages_;
};

struct Dataspace {
  explicit Dataspace(Fields message);

  Shape shape;
  /// How far each axis may grow; -1 where it has no limit.
  Shape most;
};

struct Datatype {
  enum class Kind : std::uint8_t { Number, FixedString, VariableString, Other };

  explicit Datatype(Fields message);

  Kind kind = Kind::Other;
  /// Of an element in the file.
  uint64_t size = 0;
  DType dtype = DType::Float32;
  bool is_big_endian = false;
};

}  // namespace thaw::keras::hdf5
