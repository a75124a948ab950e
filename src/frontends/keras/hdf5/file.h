#pragma once

// Reads the part of HDF5 that h5py writes for groups, arrays of numbers and attributes that hold strings.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/keras/hdf5/header.h"
#include "thaw/tensor.h"

namespace thaw::keras::hdf5 {

/// An array of numbers that has not been read yet.
struct Dataset {
  Bytes bytes;
  Widths widths;
  Address address = kNoAddress;

  /// Refuses data that lies in another file.
  Tensor read() const;
};

/// An object is known by the address of its header.
class File {
 public:
  using Links = std::map<std::string, Address, std::less<>>;

  static bool is_hdf5(const Bytes& bytes);
  explicit File(const Bytes& bytes);

  Address root() const { return root_; }
  bool is_dataset(Address object);
  Dataset dataset(Address object) const { return {reader_.bytes(), reader_.widths(), object}; }
  /// The members of a group. Refuses a soft or an external link.
  const Links& links(Address group);
  /// Follows a path with slashes in it.
  std::optional<Address> find(Address group, std::string_view path);
  /// The attribute of this name, if there is one that is empty or holds strings.
  std::optional<std::vector<std::string>> strings(Address object, std::string_view attribute);

 private:
  struct Superblock;
  static Superblock read_superblock(const Bytes& bytes);
  explicit File(const Superblock& superblock);

  void add_old_links(Fields symbol_table, Links& links);
  const std::map<std::string, Fields, std::less<>>& attributes(Address object);
  std::string variable_string(Fields& data);

  Reader reader_;
  Address root_;
  std::map<Address, Links> links_;
  std::map<Address, std::map<std::string, Fields, std::less<>>> attributes_;
  /// By a global heap's address, where each of its objects lies.
  std::map<Address, std::map<uint64_t, Address>> global_heaps_;
};

}  // namespace thaw::keras::hdf5
