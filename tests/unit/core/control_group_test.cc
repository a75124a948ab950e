#include "core/control_group.h"

#include <fstream>

#include "support/files.h"

namespace thaw {
namespace {

constexpr const char* kOtherMount = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n";
constexpr const char* kUnifiedMount = "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

class ControlGroup : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << content;
  }
  void join(const std::string& groups, const std::string& mounts) const {
    write("proc/self/cgroup", groups);
    write("proc/self/mountinfo", kOtherMount + mounts);
  }
  void set(const std::string& name, const std::string& value) const { write("sys/fs/cgroup/" + name, value + "\n"); }
  void set_quota(const std::string& folder, const std::string& quota) const {
    set(folder + "/cpu.cfs_quota_us", quota);
    set(folder + "/cpu.cfs_period_us", "100000");
  }
  GroupLimits limits() const { return read_group_limits(root_.path()); }

 private:
  ScratchFolder root_;
};

TEST_F(ControlGroup, SetsNoLimitWhereNoneIsStated) {
  EXPECT_FALSE(limits().cores || limits().memory_bytes);
  join("0::/\n", kUnifiedMount);
  EXPECT_FALSE(limits().cores || limits().memory_bytes);
  set("memory.max", "max");
  for (const char* quota : {"max 100000", "", "200000", "200000 0", "-1 100000", "99999999999999999999 1"}) {
    set("cpu.max", quota);
    EXPECT_FALSE(limits().cores || limits().memory_bytes) << quota;
  }
}

TEST_F(ControlGroup, RoundsAQuotaUpToWholeCores) {
  join("0::/\n", kUnifiedMount);
  for (const auto& [quota, cores] :
       {std::pair{"200000 100000", 2}, {"150000 100000", 2}, {"1000 100000", 1}, {"200000 50000", 4}}) {
    set("cpu.max", quota);
    EXPECT_EQ(limits().cores, cores) << quota;
  }
}

TEST_F(ControlGroup, Version2TakesTheLeastOfAGroupAndItsAncestors) {
  join("0::/pods/pod:1/job\n", kUnifiedMount);
  set("pods/cpu.max", "800000 100000");
  set("pods/memory.max", "1000");
  set("pods/pod:1/cpu.max", "300000 100000");
  set("pods/pod:1/job/cpu.max", "max 100000");
  set("pods/pod:1/job/memory.max", "2000");
  set("pods/neighbour/cpu.max", "100000 100000");
  set("pods/pod:1/job/child/memory.max", "1");
  EXPECT_EQ(limits().cores, 3);
  EXPECT_EQ(limits().memory_bytes, 1000);
  set("pods/pod:1/job/cpu.max", "200000 100000");
  EXPECT_EQ(limits().cores, 2);
}

TEST_F(ControlGroup, Version1HasAHierarchyForEachController) {
  join("5:cpuset:/other\n4:memory:/large\n3:cpu,cpuacct:/batch/job\n1:name=systemd:/other\n0::/other\n",
       "31 30 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
       "32 30 0:28 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 master:2 - cgroup cgroup rw,cpu,cpuacct\n"
       "33 30 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
       "34 30 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n");
  set_quota("cpu,cpuacct", "-1");
  set_quota("cpu,cpuacct/batch/job", "-1");
  set_quota("cpu,cpuacct/other", "100000");
  EXPECT_FALSE(limits().cores);
  set_quota("cpu,cpuacct/batch", "250000");
  set("memory/memory.limit_in_bytes", "9223372036854771712");
  set("memory/large/memory.limit_in_bytes", "8589934592");
  EXPECT_EQ(limits().cores, 3);
  EXPECT_EQ(limits().memory_bytes, 8589934592);
}

TEST_F(ControlGroup, AContainerMayMountOnlyItsOwnGroup) {
  const std::string mounts =
      "31 30 0:27 /docker/a\\134x2db /sys/fs/cgroup/my\\040cpu ro - cgroup cgroup rw,cpuacct,cpu\n"
      "32 30 0:27 /docker/neighbour /sys/fs/cgroup/neighbour ro - cgroup cgroup rw,cpuacct,cpu\n";
  set_quota("my cpu", "400000");
  set_quota("my cpu/inner", "200000");
  set_quota("neighbour", "100000");
  join("3:cpuacct,cpu:/docker/a\\x2db\n", mounts);
  EXPECT_EQ(limits().cores, 4);
  join("3:cpuacct,cpu:/docker/a\\x2db/inner\n", mounts);
  EXPECT_EQ(limits().cores, 2);
}

}  // namespace
}  // namespace thaw
